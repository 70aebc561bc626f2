"""A Kubernetes cluster with one real node, which is an emulated guest, and what its tests share."""
