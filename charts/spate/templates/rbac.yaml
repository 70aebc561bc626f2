{{- $parts := include "spate.parts" . | fromYaml }}
{{- $name := include "spate.name" . }}
{{- $unique := include "spate.uniqueName" . }}
{{- $home := .Release.Namespace }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "spate.account" . }}
  namespace: {{ quote $home }}
  labels: {{- include "spate.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $scaling := include "spate.rules.scaling" . }}
{{- range .Values.namespaces | uniq }}
{{- include "spate.grant" (dict "root" $ "name" $unique "namespace" . "rules" $scaling) }}
{{- else }}
{{- include "spate.grant" (dict "root" . "name" $unique "rules" (print $scaling (include "spate.rules.wholeCluster" .))) }}
{{- end }}

{{- if and .Values.namespaces .Values.rbac.clusterTriggerAuthentications }}
{{- $shared := dict "root" . "name" (print $unique "-shared-authentication") }}
{{- include "spate.grant" (set $shared "rules" (include "spate.rules.sharedAuthentication" .)) }}
{{- $_ := set $shared "namespace" (.Values.clusterObjectNamespace | default $home) }}
{{- include "spate.grant" (set $shared "rules" (include "spate.rules.sharedSecrets" .)) }}
{{- end }}

{{- range $namespace, $accounts := .Values.rbac.tokenAccounts }}
{{- include "spate.grant" (dict "root" $ "name" (print $unique "-tokens") "namespace" $namespace "rules" (include "spate.rules.tokens" $accounts)) }}
{{- end }}

{{- if not .Values.shadow }}
{{- /* Named for the Lease, so that Helm refuses a second release that would share it. */}}
{{- $everyone := list (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated") }}
{{- include "spate.grant" (dict "root" . "name" (print .Values.leaseName "-election") "namespace" $home "rules" (include "spate.rules.own" .)) }}
{{- include "spate.grant" (dict "root" . "name" (print $name "-lease-reader") "namespace" $home "rules" (include "spate.rules.lease" .) "subjects" $everyone) }}
{{- end }}
{{- include "spate.grant" (dict "root" . "name" (print $name "-viewer") "namespace" $home "rules" (include "spate.rules.viewer" .) "subjects" .Values.rbac.viewers) }}

{{- if $parts.gateway }}
{{- $gateway := include "spate.gateway.values" . | fromYaml }}
{{- range .Values.namespaces | uniq | default (list "") }}
{{- include "spate.grant" (dict "root" $ "name" $gateway.ownerRole "namespace" . "rules" (include "spate.rules.routing" $)) }}
{{- end }}
{{- if and .Values.namespaces (not (has $home .Values.namespaces)) }}
{{- include "spate.grant" (dict "root" . "name" (print $name "-gateway-pods") "namespace" $home "rules" (include "spate.rules.gatewayPods" .)) }}
{{- end }}
{{- $account := dict "kind" "ServiceAccount" "name" $gateway.serviceAccountName "namespace" $home }}
{{- include "spate.grant" (dict "root" . "name" (print $name "-gateway") "namespace" $home "rules" (include "spate.rules.lease" .) "subjects" (list $account)) }}
{{- end }}

{{- if $parts.metricsApi }}
{{- $gate := dict "root" . "name" (print $unique "-metrics-api") }}
{{- include "spate.grant" (set $gate "existing" (list "ClusterRole" "system:auth-delegator")) }}
{{- $_ := set $gate "namespace" "kube-system" }}
{{- include "spate.grant" (set $gate "existing" (list "Role" "extension-apiserver-authentication-reader")) }}
{{- end }}
{{- end }}
