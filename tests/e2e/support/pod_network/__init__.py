"""Stand-ins for a node, with which pods have addresses and Services reach them. They need scripts/pod-network."""
