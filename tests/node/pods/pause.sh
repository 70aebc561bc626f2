#!/bin/sh
# Holds a pod's namespaces, in place of Kubernetes' own pause image.
trap exit TERM
sleep 2147483647 &
wait
