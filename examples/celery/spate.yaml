# Celery workers, scaled between 0 and 5. With a Redis on port 6379, and after `pip install "celery[redis]"`:
#
#   build/spate run examples/celery/spate.yaml
#   python3 examples/celery/tasks.py 20 3 3      # in another terminal: tasks of 20, 3 and 3 seconds
apiVersion: apps/v1
kind: Deployment
metadata:
  name: celery-worker
spec:
  selector:
    matchLabels: {app: celery-worker}
  template:
    metadata:
      labels: {app: celery-worker}
    spec:
      terminationGracePeriodSeconds: 5  # A job may take far longer: spate stops only idle workers.
      containers:
        - name: worker
          image: my-app  # `spate run` ignores the image and runs the command here.
          workingDir: examples/celery
          command: [python3, -m, celery, --app=tasks, worker, --concurrency=2]
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: celery-worker
spec:
  scaleTargetRef:
    name: celery-worker
  maxReplicaCount: 5
  cooldownPeriod: 2  # Seconds from when spate sees the last task end, to no workers.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 2}  # Idle workers go this soon, and not after 5 minutes.
  triggers:
    - type: celery
      metadata:
        brokerUrlFromEnv: REDIS_URL
        queues: celery
        queueLength: "2"  # Waiting and running tasks per worker.
