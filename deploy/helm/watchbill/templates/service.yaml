apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    {{- include "watchbill.labels" . | nindent 4 }}
  ports: [{name: web, port: 8080, targetPort: web}]
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $url := urlParse (required "an ingress needs config.public_url" $.Values.config.public_url) }}
{{- if not (or $.Values.config.trusted_proxies $.Values.config.tls) }}{{ fail "an ingress needs config.trusted_proxies" }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: [{{ quote $url.hostname }}], secretName: {{ quote .tlsSecret }}}]
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: {{ default "/" $url.path | quote }}
            pathType: Prefix
            backend: {service: {name: {{ $.Release.Name }}, port: {name: web}}}
{{- end }}
{{- end }}
