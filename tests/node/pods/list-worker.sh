#!/bin/sh
# Usage: list-worker.sh LIST, connected to Redis. Moves each item of LIST to a list named after this pod.
trap exit TERM
while echo "BLMOVE $1 done:$(hostname) LEFT RIGHT 0" && read -r _length && read -r _item; do :; done
