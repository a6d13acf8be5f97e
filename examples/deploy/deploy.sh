#!/bin/sh
# Record, warm and deploy: deploy.sh PATH/TO/kgen PATH/TO/example_deploy host|cuda
set -eu
kgen=$1 server=$2 device=$3
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

echo "1. Record the kernels that sample requests need."
echo 128 256 512 | KGEN_CACHE_DIR=off KGEN_RECORD="$work/calls.jsonl" "$server" "$device"
cat "$work/calls.jsonl"

echo "2. Compile them ahead of time."
export KGEN_CACHE_DIR="$work/cache"
if [ "$device" = cuda ]; then
  # With --arch sm_80,sm_90, a build machine with no GPU can do this.
  "$kgen" warm "$work/calls.jsonl" --bundle "$work/kernels.bundle"
  export KGEN_BUNDLES="$work/kernels.bundle" KGEN_CACHE_DIR=off
  # A length whose kernel was never recorded runs the bundle's general one.
  requests="128 1024 77 1"
else
  # A bundle holds only GPU code, so here the cache folder is what is shipped.
  "$kgen" warm "$work/calls.jsonl" --arch host
  requests="128 1024"
fi

echo "3. Serve with compiling denied: a kernel that is missing would be an error."
echo "$requests" | KGEN_COMPILE=deny "$server" "$device"
