#!/bin/sh
# Serves this pod's name at /name on port 8080, and the count of those requests at /metrics.
trap exit TERM
mkdir /www && cd /www || exit
hostname >name
echo "http_requests_total 0" >metrics
httpd -f -vv -p 8080 2>&1 | while read -r line; do
  # The file is overwritten in place, so that a reader never finds it empty.
  case $line in *url:/name) echo "http_requests_total $((requests = requests + 1))" 1<>metrics ;; esac
done &
wait
