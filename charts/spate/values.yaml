# docs/guides/install.md explains these values.

image:
  # There is no public image: build one with `make image`, and name the repository that you pushed it to.
  repository: spate
  tag: ""  # The chart's appVersion if empty.
  digest: ""  # sha256:…, in place of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One acts and the others stand by.
replicas: 2
# Change it only for a second release in one namespace: tenants' commands look for this name.
leaseName: spate

# Act only in these namespaces, with Roles alone. Empty is the whole cluster.
namespaces: []

# Across the whole cluster, spate stands by while a KEDA runs in one of these namespaces,
# or in the one that Helm finds KEDA in.
kedaNamespaces: [keda, kube-system, openshift-keda]

# Where the Secrets of ClusterTriggerAuthentications are. The release's namespace if empty.
clusterObjectNamespace: ""

# Run beside KEDA with read-only rights, and only report what spate would have done.
shadow: false

crds:
  # auto is true across the whole cluster, and false with `namespaces` or `shadow`.
  # CRDs that something else installed are left alone, and none is ever deleted.
  install: auto

# The optional parts. global.<part>.enabled, if set, wins.
scheduler:
  enabled: true
dashboard:
  enabled: true
webhook:
  enabled: false
  port: 9443
  failurePolicy: Ignore
  timeoutSeconds: 5
metricsApi:  # The hpa driver.
  enabled: false
  port: 6443
gateway:  # Wakes a service from zero on its first connection.
  enabled: false
  replicas: 2
  # How long a Service must have led to the gateway before its last pod is removed. kube-proxy must be quicker.
  settle: 5s
  # How long a gateway pod that is being replaced goes on taking new connections. In this time the controller must
  # rewrite every EndpointSlice, perhaps after a failover, and kube-proxy must learn of that.
  shutdownDelay: 30s
  # How long a gateway pod that is being replaced goes on relaying its open connections.
  terminationGracePeriodSeconds: 600
  serviceAccountName: ""  # NAME-gateway if empty. It must exist if serviceAccount.create is false.
  # With rbac.create=false: the ClusterRole, or the Role in each of `namespaces`, that owns the EndpointSlices.
  ownerRole: ""
  # The gateway shares the controller's image, security contexts, tolerations, nodeSelector and priorityClassName.
  resources: {}  # The controller's if empty.
  affinity: {}  # If empty, the controller's nodeAffinity applies, and replicas prefer different nodes.
  topologySpreadConstraints: []
  podAnnotations: {}
  podLabels: {}
  extraArgs: []

# For the webhook and the metrics API. By default, Helm makes a pair and keeps it across upgrades.
certificates:
  certManager:
    enabled: false
    issuerRef: {}  # A self-signed Issuer if empty.
  secretName: ""  # A kubernetes.io/tls Secret of your own,
  caBundle: ""  # and its authority's certificate, as PEM.

pace: fast
maxAddedPerMinute: 0  # The most replicas added a minute, over all objects. 0 is no cap.
logLevel: info
port: 8080  # Health and Prometheus metrics.

serviceAccount:
  create: true
  name: ""
  annotations: {}  # For example, a cloud's workload identity.

rbac:
  create: true
  # Let the built-in roles view, edit and admin work with these objects. Not with `namespaces` or `shadow`.
  aggregate: false
  # With `namespaces`: add the ClusterRole that reading ClusterTriggerAuthentications needs.
  clusterTriggerAuthentications: false
  # More rules wherever spate acts, such as get, list and watch on a custom kind of target.
  extraRules: []
  # Service accounts whose tokens spate may create, by namespace, as in {shop: [metrics-reader]}.
  tokenAccounts: {}
  # Subjects that may port-forward to spate, and so see the live state of all its objects.
  viewers: []

# For the Prometheus operator, and Grafana's dashboard sidecar.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    honorLabels: false  # An object's namespace is then exported_namespace, which KEDA's dashboards expect.
  prometheusRule:
    enabled: false
    labels: {}
  grafanaDashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

podDisruptionBudget:
  enabled: true

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

# The image runs as user 65532. No user is named here, because OpenShift refuses any but the one that it assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

extraArgs: []
env: []
volumes: []
volumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}  # If empty, replicas prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""
fullnameOverride: ""
