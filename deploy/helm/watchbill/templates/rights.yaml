apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
{{- /* The roles and CRDs are those that `watchbill manifests` prints, bound to this release's account. */}}
{{- if .Values.management.enabled }}
{{- $roles := list "read" }}
{{- if not .Values.management.readOnly }}{{ $roles = append $roles "write" }}{{ end }}
{{- if .Values.management.kubeconfigs }}{{ $roles = append $roles "kubeconfigs" }}{{ end }}
{{- range $role := $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watchbill-{{ $role }}}
rules:
{{ $.Files.Get (printf "manifests/%s.yaml" $role) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: watchbill-{{ $role }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: watchbill-{{ $role }}}
subjects: [{kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ quote $.Release.Name }}}]
{{- end }}
{{- if not .Values.management.readOnly }}
{{- range .Files.Get "manifests/repairs.yaml" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- /* Health checks go on pointing at the repair kinds after an uninstall. */}}
{{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
