# A web server that runs only while it has clients, scaled between 0 and 5:
#
#   build/spate run examples/web/spate.yaml
#   curl localhost:8080                                           # in another terminal: wakes it
#   seq 60 | xargs -P 12 -I{} curl -s localhost:8080/slow         # 12 clients at a time get more replicas
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: my-app  # `spate run` ignores the image and runs the command here.
          command: [python3, examples/web/server.py]
          ports:
            - {name: http, containerPort: 8000}  # Here each replica gets another port, in PORT.
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {port: 8080, targetPort: http}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: web
spec:
  scaleTargetRef:
    name: web
  maxReplicaCount: 5
  cooldownPeriod: 5  # Seconds from the last connection's end to no replicas.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 5}  # Extra replicas go this soon, and not after 5 minutes.
  triggers:
    - type: connections
      metadata:
        serviceName: web
        targetConnections: "4"  # Open connections per replica.
        probePaths: /healthz  # A request for this path neither wakes the server nor keeps it awake.
