#!/bin/sh
# Serves with compiling denied: deploy.sh PATH/TO/kgen PATH/TO/example_deploy host|cuda
set -eu
kgen=$1 server=$2 device=$3
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

if [ "$device" = cuda ]; then
  # The program holds the kernels for every length from 1 to 2048, and needs no other file.
  export KGEN_CACHE_DIR=off
  requests=$(seq 1 2048)
else
  # A bundle holds only GPU code. Here, record sample requests and ship a warmed cache instead.
  echo 128 256 512 | KGEN_CACHE_DIR=off KGEN_RECORD="$work/calls.jsonl" "$server" host
  export KGEN_CACHE_DIR="$work/cache"
  "$kgen" warm "$work/calls.jsonl" --arch host
  requests="128 1024"
fi

# A kernel that is missing would be an error.
echo "$requests" | KGEN_COMPILE=deny KGEN_FALLBACK=deny "$server" "$device"
