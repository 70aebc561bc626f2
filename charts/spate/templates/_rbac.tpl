{{/*
A role and its binding. Takes a dict:
  root       the chart's context
  name
  namespace  empty for a ClusterRole
  rules      YAML; with none, only the binding to `existing` is made
  existing   a built-in role, as (list KIND NAME)
  subjects   spate's account if absent; if empty, no binding is made
*/}}
{{- define "spate.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "spate.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- $account := dict "kind" "ServiceAccount" "name" (include "spate.account" .root) "namespace" .root.Release.Namespace }}
{{- $role := .existing | default (list $kind .name) }}
{{- with .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- trim . | nindent 2 }}
{{- end }}
{{- with ternary .subjects (list $account) (hasKey . "subjects") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ first $role }}, name: {{ last $role | quote }}}
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* Wherever spate acts. */}}
{{- define "spate.rules.scaling" -}}
{{- $parts := include "spate.parts" . | fromYaml }}
- apiGroups: [keda.sh]
  resources: [scaledobjects, scaledjobs, triggerauthentications]
  verbs: [get, list, watch]
# Targets.
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [get]
- apiGroups: [apps]
  resources: [deployments, statefulsets, replicasets]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods, replicationcontrollers, podtemplates]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [get, list, watch]
- apiGroups: [apps.openshift.io]
  resources: [deploymentconfigs]
  verbs: [get, list, watch]
- apiGroups: [apps.kruise.io]
  resources: [clonesets, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
# Other owners of a target.
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
# Why a Job's pod cannot be made.
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch]
# Triggers' parameters, and the kubernetes-resource trigger.
- apiGroups: [""]
  resources: [secrets, configmaps, serviceaccounts]
  verbs: [get, list, watch]
# The cpu and memory triggers, and metrics-api on a Service's endpoints.
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- if not .Values.shadow }}
# Scaling, and marking idle pods before a scale-in.
- apiGroups: ["*"]
  resources: ["*/scale"]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, delete]
# Owner references on Jobs, where the cluster checks who may set them.
- apiGroups: [keda.sh]
  resources: [scaledjobs/finalizers]
  verbs: [update]
# Reports.
- apiGroups: [keda.sh]
  resources: [scaledobjects/status, scaledjobs/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# Removing the finalizers and HPAs that KEDA left.
- apiGroups: [keda.sh]
  resources: [scaledobjects, scaledjobs, triggerauthentications]
  verbs: [patch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [delete]
{{- end }}
{{- if $parts.scheduler }}
- apiGroups: [spate.sh]
  resources: [schedules]
  verbs: [list, watch]
- apiGroups: [spate.sh]
  resources: [schedules/status]
  verbs: [patch]
# Letting a Schedule's Jobs run.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [patch]
{{- end }}
{{- if $parts.webhook }}
# Default requests, for the webhook's check of cpu and memory triggers.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list]
{{- end }}
{{- if $parts.metricsApi }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [create, update]
- apiGroups: [keda.sh]
  resources: [scaledobjects/finalizers]
  verbs: [update]
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* Added when spate acts everywhere. */}}
{{- define "spate.rules.wholeCluster" }}
{{- include "spate.rules.sharedAuthentication" . }}
{{- if not .Values.shadow }}
- apiGroups: [keda.sh]
  resources: [clustertriggerauthentications]
  verbs: [patch]
# Whether KEDA runs.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [operator.keda.sh]
  verbs: [list, watch]
{{- end }}
{{- if (include "spate.parts" . | fromYaml).scheduler }}
# Waiting for the scheduler's CRD.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [schedules.spate.sh]
  verbs: [list, watch]
{{- end }}
{{- end -}}

{{- define "spate.rules.sharedAuthentication" }}
- apiGroups: [keda.sh]
  resources: [clustertriggerauthentications]
  verbs: [get, list, watch]
{{- end -}}

{{- define "spate.rules.sharedSecrets" }}
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch]
{{- end -}}

{{/* Bound tokens, and logins to Vault with them. Takes the accounts' names. */}}
{{- define "spate.rules.tokens" }}
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: {{ toJson . }}
  verbs: [create]
{{- end -}}

{{/* In spate's own namespace. A create cannot be limited to a name. */}}
{{- define "spate.rules.own" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote .Values.leaseName }}]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ .Values.leaseName }}-brake]
  verbs: [get, list, watch]
{{- end -}}

{{/* The Lease tells `spate schedule add` which parts run, and tells the gateway whether a link is the leader's. */}}
{{- define "spate.rules.lease" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ quote .Values.leaseName }}]
  verbs: [get]
{{- end -}}

{{/* Wherever spate acts, for the controller to lead Services through the gateway. */}}
{{- define "spate.rules.routing" }}
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
# The gateway must open no path that a NetworkPolicy has closed.
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list, watch]
{{- if not .Values.namespaces }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
{{- end }}
# This role owns the EndpointSlices, so that Kubernetes deletes them with it.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [{{ ternary "clusterroles" "roles" (empty .Values.namespaces) }}]
  resourceNames: [{{ (include "spate.gateway.values" . | fromYaml).ownerRole | quote }}]
  verbs: [list, watch]
{{- end -}}

{{/* In spate's own namespace, if it does not act there: the gateway's pods, and the policies that select them. */}}
{{- define "spate.rules.gatewayPods" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list, watch]
{{- end -}}

{{- define "spate.rules.viewer" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [""]
  resources: [pods/portforward]
  verbs: [get, create]
{{- end -}}
