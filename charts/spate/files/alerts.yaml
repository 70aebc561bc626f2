# Prometheus alert rules for spate. They work whether or not the scrape renames `namespace` to `exported_namespace`.
# `instance`, `pod` and `state` are dropped, so that a new leader or a related state does not start the wait again.
groups:
  - name: spate
    rules:
      - alert: SpateNoLeader
        expr: max by (job) (spate_leader) == 0 or absent(spate_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of spate is scaling.
          description: They are down, cannot get their Lease, or stand by for KEDA. Their logs say which.

      - alert: SpateTriggerFailing
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{state=~"Blind|Fallback"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A trigger of {{ $labels.scaledObject }} cannot be read.
          description: &explain >-
            Run: spate explain -n {{ or $labels.exported_namespace $labels.namespace }}
            {{ $labels.type }}/{{ $labels.scaledObject }}

      - alert: SpateObjectNotScaling
        expr: >-
          max by (namespace, exported_namespace, scaledObject, type)
          (spate_object_state{state=~"Invalid|NoTarget|Conflict|WriteFailed"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.scaledObject }} is not being scaled."
          description: *explain

      # One crash of a replica does not fire this. One failed Job does, if no Job succeeds after it.
      - alert: SpateWorkersFailing
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{state="Failing"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The workers of {{ $labels.scaledObject }} keep failing, or cannot start.
          description: *explain

      - alert: SpateWorkersKilled
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{state="Killed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker of {{ $labels.scaledObject }} was killed when its grace period ended.
          description: *explain

      # One closed connection fires this, because the state lasts 5 min.
      - alert: SpateGatewayError
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{state="GatewayError"})
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: The gateway cannot wake {{ $labels.scaledObject }}, or has closed connections to it.
          description: *explain

      - alert: SpateAtMaximum
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{sizing="AtMaximum"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.scaledObject }} needs more than its maxReplicaCount."
          description: *explain

      - alert: SpateMissingWaitTarget
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_object_state{sizing="MissingTarget"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The items of {{ $labels.scaledObject }} wait longer than its target.
          description: *explain

      - alert: SpateReplicasNotReady
        expr: max by (namespace, exported_namespace, scaledObject, type) (spate_replicas_ready / spate_replicas_current < 0.5)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most pods of {{ $labels.scaledObject }} are not ready.
          description: *explain

      - alert: SpateSlowReaction
        expr: histogram_quantile(0.9, sum by (job, le) (rate(spate_reaction_seconds_bucket[10m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: spate's changes are slow to be accepted.
          description: The API server may be throttling or overloaded, or spate short of CPU.

      - alert: SpateBrakeLeftOn
        expr: max by (job) (spate_brake_frozen) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: All scaling has been frozen for an hour.
          description: "To resume it, run: spate brake release"
