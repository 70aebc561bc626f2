{{/* Short enough for the longest suffix, "-metrics-api", in a Service's name. */}}
{{- define "spate.name" -}}
{{- $name := ternary .Release.Name (printf "%s-spate" .Release.Name) (contains "spate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 51 | trimSuffix "-" -}}
{{- end -}}

{{/* For what lies outside the release's namespace, where two releases of one name would meet. */}}
{{- define "spate.uniqueName" -}}
{{- $name := include "spate.name" . -}}
{{- ternary $name (printf "%s-%s" .Release.Namespace $name) (eq $name .Release.Namespace) -}}
{{- end -}}

{{- define "spate.account" -}}
{{- .Values.serviceAccount.name | default (include "spate.name" .) -}}
{{- end -}}

{{- define "spate.selector" -}}
app.kubernetes.io/name: spate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "spate.labels" -}}
{{ include "spate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* Takes (list $ SUFFIX). */}}
{{- define "spate.metadata" -}}
{{- $ := first . -}}
name: {{ include "spate.name" $ }}{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels: {{- include "spate.labels" $ | nindent 2 }}
{{- end -}}

{{/* The fields of a container that choose spate's image. */}}
{{- define "spate.image" -}}
{{- with .Values.image -}}
image: {{ print .repository (ternary (print "@" .digest) (print ":" (.tag | default $.Chart.AppVersion)) (not (empty .digest))) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end -}}

{{/* Makes replicas prefer different nodes. Takes their selector, as YAML. */}}
{{- define "spate.antiAffinity" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {{- nindent 12 . }}
{{- end -}}

{{/* As YAML, which optional parts are on. A shadow schedules nothing, and must not get in KEDA's way. */}}
{{- define "spate.parts" -}}
{{- range $part := list "scheduler" "dashboard" "webhook" "metricsApi" "gateway" }}
{{- $global := dig $part "enabled" nil ($.Values.global | default dict) }}
{{- $on := ternary $global (get $.Values $part | default dict | dig "enabled" false) (kindIs "bool" $global) }}
{{- if and $on $.Values.shadow (has $part (list "webhook" "metricsApi" "gateway")) }}
{{- fail (printf "shadow changes nothing in the cluster, so it needs %s.enabled=false" $part) }}
{{- end }}
{{ $part }}: {{ and $on (not (and $.Values.shadow (eq $part "scheduler"))) }}
{{- end }}
{{- end -}}

{{/* As a comma list. Only an administrator makes CRDs and APIServices, so no tenant can add to it. */}}
{{- define "spate.kedaNamespaces" -}}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "scaledobjects.keda.sh" -}}
{{- $api := lookup "apiregistration.k8s.io/v1" "APIService" "" "v1beta1.external.metrics.k8s.io" -}}
{{- $names := .Values.kedaNamespaces | default list -}}
{{- if ne (dig "metadata" "labels" "app.kubernetes.io/name" "" $crd) "spate" -}}
{{- $names = append $names (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $crd) -}}
{{- end -}}
{{- if contains "keda" (dig "spec" "service" "name" "" $api) -}}
{{- $names = append $names $api.spec.service.namespace -}}
{{- end -}}
{{- $names | compact | uniq | join "," -}}
{{- end -}}

{{/* Empty if not. */}}
{{- define "spate.installsCrds" -}}
{{- $choice := toString .Values.crds.install -}}
{{- if or (eq $choice "true") (and (eq $choice "auto") (not .Values.namespaces) (not .Values.shadow)) }}yes{{ end -}}
{{- end -}}

{{- define "spate.tlsSecret" -}}
{{- .Values.certificates.secretName | default (printf "%s-tls" (include "spate.name" .)) -}}
{{- end -}}
