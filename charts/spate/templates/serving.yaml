{{- /* What the API server calls, with its certificate. They share a file because a made certificate is random. */}}
{{- $parts := include "spate.parts" . | fromYaml }}
{{- if or $parts.webhook $parts.metricsApi }}
{{- $name := include "spate.name" . }}
{{- $home := .Release.Namespace }}
{{- $secret := include "spate.tlsSecret" . }}
{{- /* Both, so that switching the other part on needs no new certificate. */}}
{{- $hosts := list (printf "%s-webhook.%s.svc" $name $home) (printf "%s-metrics-api.%s.svc" $name $home) }}
{{- $authority := "" }}
{{- $annotations := dict }}

{{- if .Values.certificates.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" $home $name) }}
{{- if not .Values.certificates.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "spate.metadata" (list . "") | nindent 2 }}
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "spate.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ $secret }}
  commonName: spate
  dnsNames: {{ toJson $hosts }}
  issuerRef: {{ .Values.certificates.certManager.issuerRef | default (dict "name" $name) | toJson }}

{{- else if .Values.certificates.secretName }}
{{- $authority = .Values.certificates.caBundle | required "certificates.secretName needs certificates.caBundle: the PEM certificate of the authority that signed it" | b64enc }}

{{- else }}
{{- $data := (lookup "v1" "Secret" $home $secret).data }}
{{- if not $data }}
{{- $ca := genCA "spate authority" 3650 }}
{{- $pair := genSignedCert "spate" nil $hosts 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "spate.metadata" (list . "-tls") | nindent 2 }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}

{{- if $parts.webhook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "spate.uniqueName" . }}
  labels: {{- include "spate.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
webhooks:
  - name: validate.spate.sh
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    clientConfig:
      service: {namespace: {{ quote $home }}, name: {{ $name }}-webhook, port: {{ .Values.webhook.port }}, path: /validate}
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    rules:
      - apiGroups: [keda.sh]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [scaledobjects, scaledjobs, triggerauthentications{{ if not .Values.namespaces }}, clustertriggerauthentications{{ end }}]
      {{- if $parts.scheduler }}
      - apiGroups: [spate.sh]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [schedules]
      {{- end }}
{{- end }}

{{- if $parts.metricsApi }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.external.metrics.k8s.io
  labels: {{- include "spate.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: {{ quote $home }}, name: {{ $name }}-metrics-api, port: {{ .Values.metricsApi.port }}}
  {{- with $authority }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
{{- end }}
