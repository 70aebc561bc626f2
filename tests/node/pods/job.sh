#!/bin/sh
# Usage: job.sh LIST, connected to Redis. Takes one item, which is the code to exit with or the word "grow".
echo "BLPOP $1 0"
item=$(head -n 5 | tail -n 1 | tr -d '\r')
[ "$item" = grow ] || exit "$item"

tail /dev/zero
code=$?
# containerd can miss an OOM kill if the container ends in the same instant. So the kubelet is set to have only the
# process that grew killed, and this one ends a little later.
sleep 5
exit $code
