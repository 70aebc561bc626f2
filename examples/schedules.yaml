# Workers that follow a Redis list, with ten of them ready before each working day, and none during Sunday's
# maintenance. With a Redis on port 6379:
#
#   build/spate run examples/schedules.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      containers:
        - name: mailer
          image: busybox
          command: [sleep, "86400"]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: mailer
spec:
  scaleTargetRef:
    name: mailer
  maxReplicaCount: 20
  triggers:
    - type: redis
      metadata:
        address: 127.0.0.1:6379
        listName: jobs
        listLength: "10"
---
apiVersion: spate.sh/v1alpha1
kind: Schedule
metadata:
  name: morning-rush
spec:
  targetRef: {name: mailer}
  cron: 45 7 * * 1-5
  timeZone: Europe/Berlin
  floor: 10
  duration: 2h
---
apiVersion: spate.sh/v1alpha1
kind: Schedule
metadata:
  name: maintenance
spec:
  targetRef: {name: mailer}
  cron: 0 3 * * sun
  timeZone: Europe/Berlin
  ceiling: 0
  duration: 30m
