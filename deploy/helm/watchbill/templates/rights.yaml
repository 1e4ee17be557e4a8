apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
{{- /* The roles and CRDs are those that `watchbill manifests` prints, bound to this release's account. */}}
{{- if .Values.management.enabled }}
{{- $files := list "read" }}
{{- if not .Values.management.readOnly }}{{ $files = concat $files (list "write" "repairs") }}{{ end }}
{{- if .Values.management.kubeconfigs }}{{ $files = append $files "kubeconfigs" }}{{ end }}
{{- range $file := $files }}
{{- range $.Files.Get (printf "manifests/%s.yaml" $file) | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if eq $object.kind "ClusterRoleBinding" }}
{{- $_ := set $object "subjects" (list (dict "kind" "ServiceAccount" "namespace" $.Release.Namespace "name" $.Release.Name)) }}
{{- end }}
{{- /* Health checks go on pointing at the repair kinds after an uninstall. */}}
{{- if eq $file "repairs" }}
{{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- end }}
{{- if not (has $object.kind (list "Namespace" "ServiceAccount")) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
