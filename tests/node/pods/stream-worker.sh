#!/bin/sh
# Usage: stream-worker.sh STREAM, connected to Redis. Takes one entry as a consumer named after this pod, and leaves it
# to the test to acknowledge that entry.
trap exit TERM
echo "XREADGROUP GROUP workers $(hostname) COUNT 1 BLOCK 0 STREAMS $1 >"
while read -r _line; do :; done
