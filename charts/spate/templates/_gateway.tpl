{{/*
The gateway's values as YAML, with the names filled in. The defaults are repeated from values.yaml, because
`helm upgrade --reuse-values` takes the defaults of the earlier chart, which may have had no gateway.
*/}}
{{- define "spate.gateway.values" -}}
{{- $defaults := dict "replicas" 2 "settle" "5s" "shutdownDelay" "30s" "terminationGracePeriodSeconds" 600 }}
{{- $_ := set $defaults "serviceAccountName" (printf "%s-gateway" (include "spate.name" .)) }}
{{- $values := merge (.Values.gateway | default dict | deepCopy) $defaults }}
{{- if .Values.rbac.create }}
{{- if $values.ownerRole }}
{{- fail "the chart makes the role that owns the EndpointSlices, so gateway.ownerRole needs rbac.create=false" }}
{{- end }}
{{- $_ := set $values "ownerRole" (printf "%s-routing" (include "spate.uniqueName" .)) }}
{{- end }}
{{- if eq $values.serviceAccountName (include "spate.account" .) }}
{{- fail "the gateway takes strangers' traffic, so gateway.serviceAccountName must not be the controller's account" }}
{{- end }}
{{- toYaml $values }}
{{- end -}}

{{/* The name differs, because the controller's selector has only these two labels and cannot be changed. */}}
{{- define "spate.gateway.selector" -}}
app.kubernetes.io/name: spate-gateway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "spate.gateway.selectorText" -}}
app.kubernetes.io/name=spate-gateway,app.kubernetes.io/instance={{ .Release.Name }}
{{- end -}}

{{- define "spate.gateway.labels" -}}
{{ include "spate.gateway.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{- define "spate.gateway.metadata" -}}
name: {{ include "spate.name" . }}-gateway
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "spate.gateway.labels" . | nindent 2 }}
{{- end -}}
