apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  watchbill.yaml: |
    {{- include "watchbill.config" . | nindent 4 }}
  {{- if .Values.litestream.enabled }}
  {{- if not .Values.litestream.replica }}{{ fail "litestream.replica is needed" }}{{ end }}
  litestream.yml: |
    dbs:
      - path: /data/watchbill.db
        replica: {{ toJson .Values.litestream.replica }}
  {{- end }}
