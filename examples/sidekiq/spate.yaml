# Sidekiq processes, scaled between 0 and 5. With a Redis on port 6379, and after `gem install sidekiq`:
#
#   build/spate run examples/sidekiq/spate.yaml
#   ruby examples/sidekiq/jobs.rb 20 3 3         # in another terminal: jobs of 20, 3 and 3 seconds
#
# Sidekiq tells what it runs only every 5 or 10 s, so an idle process stays for that much longer.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sidekiq-worker
spec:
  selector:
    matchLabels: {app: sidekiq-worker}
  template:
    metadata:
      labels: {app: sidekiq-worker}
    spec:
      terminationGracePeriodSeconds: 5  # A job may take far longer: spate stops only idle workers.
      containers:
        - name: worker
          image: my-app  # `spate run` ignores the image and runs the command here.
          workingDir: examples/sidekiq
          command: [sidekiq, --require=./jobs.rb, --concurrency=2]
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sidekiq-worker
spec:
  scaleTargetRef:
    name: sidekiq-worker
  maxReplicaCount: 5
  cooldownPeriod: 2  # Seconds from when spate sees the last job end, to no workers.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 2}  # Idle workers go this soon, and not after 5 minutes.
  triggers:
    - type: sidekiq
      metadata:
        address: 127.0.0.1:6379
        queues: default
        queueLength: "2"  # Waiting and running jobs per process.
