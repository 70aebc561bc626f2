# One Job for each item of a Redis list, up to 10 at a time. With a Redis on port 6379:
#
#   build/spate run examples/redis-jobs.yaml
#   redis-cli rpush reports january february broken     # in another terminal
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata:
  name: report
spec:
  maxReplicaCount: 10
  scalingStrategy:
    strategy: accurate  # A Job takes its item off the list, so the list shows only those that wait.
  jobTargetRef:
    backoffLimit: 0
    activeDeadlineSeconds: 60
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: report
            image: redis:7  # `spate run` ignores the image and runs the command here.
            env:
              - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
            command: [bash, -c]
            # As in Kubernetes, $(NAME) is replaced from `env`, and $$ stands for $.
            args:
              - |
                report=$$(redis-cli -u $(REDIS_URL) lpop reports)
                [ "$report" != broken ] || exit 3
                sleep 1
                echo "wrote the report for $report"
  triggers:
    - type: redis
      metadata:
        address: 127.0.0.1:6379
        listName: reports
        listLength: "1"
