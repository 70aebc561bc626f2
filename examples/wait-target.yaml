# Workers on a Redis stream, sized so that an entry waits no more than 5 s. With a Redis 7 on port 6379:
#
#   redis-cli xgroup create orders workers 0 mkstream
#   build/spate run examples/wait-target.yaml
#   redis-cli -r 600 -i 0.1 xadd orders '*' size large   # in another terminal: 10 a second, for a minute
#   build/spate explain packer                           # in a third
apiVersion: apps/v1
kind: Deployment
metadata:
  name: packer
spec:
  selector:
    matchLabels: {app: packer}
  template:
    metadata:
      labels: {app: packer}
    spec:
      containers:
        - name: packer
          image: redis:7  # `spate run` ignores the image and runs the command here.
          env:
            - {name: REDIS_URL, value: "redis://127.0.0.1:6379"}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SECONDS_PER_ORDER, value: "0.5"}
          command: [bash, -c]
          # As in Kubernetes, $(NAME) is replaced from `env`, and $$ stands for $.
          args:
            - |
              trap 'stopping=yes' TERM
              redis() { redis-cli -u $(REDIS_URL) "$@"; }
              until [ "$stopping" ]; do
                id=$$(redis xreadgroup group workers $(POD_NAME) count 1 block 500 streams orders '>' | sed -n 2p)
                if [ "$id" ]; then
                  sleep $(SECONDS_PER_ORDER)
                  redis xack orders workers "$id" > /dev/null
                  echo "finished order $id"
                else
                  sleep 0.1
                fi
              done
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: packer
  annotations:
    spate.sh/target-wait: 5s  # 95% of the entries start within this.
spec:
  scaleTargetRef:
    name: packer
  maxReplicaCount: 20
  triggers:
    - type: redis-streams
      metadata:
        address: 127.0.0.1:6379
        stream: orders
        consumerGroup: workers
        lagCount: "10"  # Applies only until spate has measured how long an entry takes.
