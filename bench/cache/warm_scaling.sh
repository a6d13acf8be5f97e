#!/usr/bin/env bash
# How `kgen warm` scales with its workers, on every kernel of the model traces. It needs no GPU.
# Usage: bench/cache/warm_scaling.sh PATH-TO-KGEN [WORKERS...]
set -euo pipefail

kgen=$1
shift
(($# > 0)) || set -- 4 "$(nproc)"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the kernels compiled and the seconds taken, from an empty cache.
warm() {
  KGEN_CACHE_DIR=$(mktemp -d -p "$scratch") \
    "$kgen" warm "$(dirname "$0")"/../workloads/models/*.jsonl --arch sm_80,sm_90 -j "$1" --json |
    sed -E 's/.*"compiled": ([0-9]+).*"seconds": ([0-9.]+).*/\1 \2/'
}

for workers in 1 "$@"; do
  echo "$workers $(warm "$workers")"
done | awk 'NR == 1 { alone = $3 }
  { printf "%2d workers: %d kernels in %.2f s, %.2f of linear\n", $1, $2, $3, alone / $3 / $1 }'
