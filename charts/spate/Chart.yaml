apiVersion: v2
name: spate
description: An event-driven autoscaler that takes KEDA's manifests unchanged
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [autoscaling, keda, scale-to-zero]
