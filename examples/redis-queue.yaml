# Workers that drain a Redis list, scaled between 0 and 20. With a Redis on port 6379:
#
#   build/spate run examples/redis-queue.yaml
#   redis-cli rpush jobs $(seq 200)              # in another terminal
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: redis:7  # `spate run` ignores the image and runs the command here.
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
            - {name: SECONDS_PER_JOB, value: "0.4"}
          command: [bash, -c]
          # As in Kubernetes, $(NAME) is replaced from `env`, and $$ stands for $.
          args:
            - |
              echo "process $BASHPID started at $EPOCHREALTIME"
              trap 'stopping=yes' TERM
              until [ "$stopping" ]; do
                job=$$(redis-cli -u $(REDIS_URL) blpop jobs 0.5 | tail -n 1)
                if [ "$job" ]; then
                  sleep $(SECONDS_PER_JOB)
                  echo "finished job $job"
                else
                  sleep 0.1
                fi
              done
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef:
    name: worker
  maxReplicaCount: 20
  cooldownPeriod: 2  # Seconds from an empty list to no workers.
  triggers:
    - type: redis
      metadata:
        address: 127.0.0.1:6379
        listName: jobs
        listLength: "10"  # Waiting jobs per worker.
