# RQ workers, scaled between 0 and 5. With a Redis on port 6379, and after `pip install rq`:
#
#   build/spate run examples/rq/spate.yaml
#   python3 examples/rq/jobs.py 20 3 3           # in another terminal: jobs of 20, 3 and 3 seconds
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rq-worker
spec:
  selector:
    matchLabels: {app: rq-worker}
  template:
    metadata:
      labels: {app: rq-worker}
    spec:
      terminationGracePeriodSeconds: 5  # A job may take far longer: spate stops only idle workers.
      containers:
        - name: worker
          image: my-app  # `spate run` ignores the image and runs the command here.
          workingDir: examples/rq
          # Without --with-scheduler, a worker that spate wakes for a scheduled or retried job would not run it.
          command: [rq, worker, --with-scheduler, "--url=$(REDIS_URL)"]
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
            - {name: PYTHONUNBUFFERED, value: "1"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: rq-worker
spec:
  scaleTargetRef:
    name: rq-worker
  maxReplicaCount: 5
  cooldownPeriod: 2  # Seconds from the last job's end to no workers.
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 2}  # Idle workers go this soon, and not after 5 minutes.
  triggers:
    - type: rq
      metadata:
        address: 127.0.0.1:6379
        queues: default
        queueLength: "1"  # Waiting and running jobs per worker, which runs one at a time.
