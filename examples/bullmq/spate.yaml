# BullMQ workers, scaled between 0 and 5. With a Redis on port 6379, and after `npm install --no-save bullmq ioredis`:
#
#   build/spate run examples/bullmq/spate.yaml
#   node examples/bullmq/naps.js 20 3 3          # in another terminal: jobs of 20, 3 and 3 seconds
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bullmq-worker
spec:
  selector:
    matchLabels: {app: bullmq-worker}
  template:
    metadata:
      labels: {app: bullmq-worker}
    spec:
      terminationGracePeriodSeconds: 5  # A job may take far longer: spate stops only idle workers.
      containers:
        - name: worker
          image: my-app  # `spate run` ignores the image and runs the command here.
          workingDir: examples/bullmq
          command: [node, naps.js, work]
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: bullmq-worker
spec:
  scaleTargetRef:
    name: bullmq-worker
  maxReplicaCount: 5
  cooldownPeriod: 2  # Seconds from the last job's end to no workers.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 2}  # Idle workers go this soon, and not after 5 minutes.
  triggers:
    - type: bullmq
      metadata:
        address: 127.0.0.1:6379
        queues: naps
        queueLength: "2"  # Waiting and running jobs per worker.
