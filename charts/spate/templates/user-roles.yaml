{{- /* Kubernetes adds these to its built-in roles, so that a namespace's users can work with its objects. */}}
{{- if and .Values.rbac.create .Values.rbac.aggregate (not .Values.namespaces) (not .Values.shadow) }}
{{- $parts := include "spate.parts" . | fromYaml }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "spate.uniqueName" $ }}-{{ $role }}
  labels: {{- include "spate.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [keda.sh]
    resources: [scaledobjects, scaledjobs, triggerauthentications]
    verbs: [{{ $verbs }}]
  {{- if $parts.scheduler }}
  - apiGroups: [spate.sh]
    resources: [schedules]
    verbs: [{{ $verbs }}]
  {{- end }}
{{- end }}
{{- end }}
