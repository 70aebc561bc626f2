{{- $monitoring := .Values.monitoring }}
{{- $metadata := include "spate.metadata" (list . "") }}
{{- with $monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (fromYaml $metadata) (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "spate.selector" $ | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .interval }}, honorLabels: {{ .honorLabels }}}
{{- if (include "spate.parts" $ | fromYaml).gateway }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (include "spate.gateway.metadata" $ | fromYaml) (dict "labels" .labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "spate.gateway.selector" $ | nindent 6 }}
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .interval }}, honorLabels: {{ .honorLabels }}}
{{- end }}
{{- end }}
{{- end }}

{{- with $monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- merge (fromYaml $metadata) (dict "labels" .labels) | toYaml | nindent 2 }}
spec: {{- $.Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}

{{- with $monitoring.grafanaDashboard }}
{{- if .enabled }}
{{- $dashboard := $.Files.Get "files/grafana-dashboard.json" | fromJson }}
{{- $label := ternary "namespace" "exported_namespace" $monitoring.serviceMonitor.honorLabels }}
{{- range $dashboard.templating.list }}
{{- if eq .name "nslabel" }}{{ $_ := set . "current" (dict "text" $label "value" $label) }}{{ end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- merge (include "spate.metadata" (list $ "-grafana") | fromYaml) (dict "labels" .labels) | toYaml | nindent 2 }}
data:
  spate.json: {{ toJson $dashboard | toJson }}
{{- end }}
{{- end }}
