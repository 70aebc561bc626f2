{{- $parts := include "spate.parts" . | fromYaml }}
{{- $servesTls := or $parts.webhook $parts.metricsApi -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "spate.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ ternary (min 1 .Values.replicas) .Values.replicas .Values.shadow }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "spate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "spate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "spate.account" . }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: spate
          {{- include "spate.image" . | nindent 10 }}
          args:
            - controller
            - --listen=:{{ .Values.port }}
            {{- if .Values.shadow }}
            - --shadow
            {{- else }}
            - --leader-elect
            - --lease-name={{ .Values.leaseName }}
            {{- end }}
            {{- if .Values.namespaces }}
            - --namespace={{ .Values.namespaces | uniq | join "," }}
            {{- else if not .Values.shadow }}
            {{- range include "spate.kedaNamespaces" . | splitList "," | compact }}
            - --keda-namespace={{ . }}
            {{- end }}
            {{- end }}
            - --pace={{ .Values.pace }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.maxAddedPerMinute }}
            - --max-added-per-minute={{ int . }}
            {{- end }}
            {{- if not $parts.scheduler }}
            - --scheduler=false
            {{- end }}
            {{- if not $parts.dashboard }}
            - --dashboard=false
            {{- end }}
            {{- if $parts.webhook }}
            - --webhook-listen=:{{ .Values.webhook.port }}
            - --webhook-cert=/certs/tls.crt
            - --webhook-key=/certs/tls.key
            {{- end }}
            {{- if $parts.metricsApi }}
            - --driver=hpa
            - --metrics-api-listen=:{{ .Values.metricsApi.port }}
            - --metrics-api-cert=/certs/tls.crt
            - --metrics-api-key=/certs/tls.key
            {{- end }}
            {{- if $parts.gateway }}
            {{- $gateway := include "spate.gateway.values" . | fromYaml }}
            - --gateway-selector={{ include "spate.gateway.selectorText" . }}
            {{- with $gateway.ownerRole }}
            - {{ print "--gateway-owner=" . | quote }}
            {{- end }}
            - --gateway-settle={{ $gateway.settle }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- with .Values.clusterObjectNamespace }}
            - name: KEDA_CLUSTER_OBJECT_NAMESPACE
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
            {{- if $parts.webhook }}
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            {{- end }}
            {{- if $parts.metricsApi }}
            - {name: metrics-api, containerPort: {{ .Values.metricsApi.port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if or $servesTls .Values.volumeMounts }}
          volumeMounts:
            {{- if $servesTls }}
            - {name: certs, mountPath: /certs, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or $servesTls .Values.volumes }}
      volumes:
        {{- if $servesTls }}
        - name: certs
          secret: {secretName: {{ include "spate.tlsSecret" . }}}
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity: {{- include "spate.antiAffinity" (include "spate.selector" .) | nindent 8 }}
      {{- end }}
      {{- range $field := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (not .Values.shadow) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "spate.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "spate.selector" . | nindent 6 }}
{{- end }}
