{{- /* The gateway takes strangers' traffic, so it gets none of the controller's identity, variables or volumes. */}}
{{- if (include "spate.parts" . | fromYaml).gateway }}
{{- $gateway := include "spate.gateway.values" . | fromYaml }}
{{- $selector := include "spate.gateway.selector" . }}
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $gateway.serviceAccountName }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "spate.gateway.labels" . | nindent 4 }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "spate.gateway.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $gateway.replicas }}
  # An old pod stays until kube-proxy has had time to learn of the new one.
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- nindent 6 $selector }}
  template:
    metadata:
      labels: {{- merge (include "spate.gateway.labels" . | fromYaml) ($gateway.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $gateway.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $gateway.serviceAccountName }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int $gateway.terminationGracePeriodSeconds }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: gateway
          {{- include "spate.image" . | nindent 10 }}
          args:
            - gateway
            - --listen=:8080
            - --control-listen=:7729
            - --shutdown-delay={{ $gateway.shutdownDelay }}
            - --lease-name={{ .Values.leaseName }}
            - --log-level={{ .Values.logLevel }}
            {{- range $gateway.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: control, containerPort: 7729}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- $gateway.resources | default .Values.resources | toYaml | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- $affinity := merge (include "spate.antiAffinity" $selector | fromYaml) (pick (.Values.affinity | default dict) "nodeAffinity") }}
      affinity: {{- $gateway.affinity | default $affinity | toYaml | nindent 8 }}
      {{- with $gateway.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
# This is only for metrics. Clients reach the gateway through their own Services.
apiVersion: v1
kind: Service
metadata: {{- include "spate.gateway.metadata" . | nindent 2 }}
spec:
  selector: {{- nindent 4 $selector }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "spate.gateway.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- nindent 6 $selector }}
{{- end }}
{{- end }}
