{{- $parts := include "spate.parts" . | fromYaml }}
{{- $ports := dict "metrics" .Values.port }}
{{- if $parts.webhook }}{{ $_ := set $ports "webhook" .Values.webhook.port }}{{ end }}
{{- if $parts.metricsApi }}{{ $_ := set $ports "metrics-api" .Values.metricsApi.port }}{{ end }}
{{- range $name, $port := $ports }}
---
apiVersion: v1
kind: Service
metadata: {{- include "spate.metadata" (list $ (print "-" $name)) | nindent 2 }}
spec:
  selector: {{- include "spate.selector" $ | nindent 4 }}
  ports:
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
{{- end }}
