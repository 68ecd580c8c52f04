#!/usr/bin/env bash
# Times whole processes up to their first result, on the device that LUAGPU_DEVICE names, and prints records for
# report.lua. Our runs alternate with the peers', because a driver's start-up time drifts.
#   start.sh BARE_CONTEXT_PROGRAM|"" cupy|""
set -euo pipefail
export LC_ALL=C
bare_context=$1 cupy=$2
warm_rounds=9 cold_rounds=3

caches=$(mktemp -d)
trap 'rm -rf "$caches"' EXIT

use_caches() {
  mkdir -p "$caches/$1"
  export LUAGPU_CACHE=$caches/$1/luagpu CUPY_CACHE_DIR=$caches/$1/cupy
  export CUDA_CACHE_PATH=$caches/$1/cuda POCL_CACHE_DIR=$caches/$1/pocl
}

ours() {
  lua5.4 -e 'local t = require("gpu").map({ 1.0, 2.0 }, function(a) return a * a + 1 end):totable()
    assert(t[1] == 2 and t[2] == 5)'
}

cupy() {
  python3 -c 'import cupy
assert cupy.ElementwiseKernel("float64 a", "float64 o", "o = a*a+1")(cupy.asarray([1.0, 2.0])).tolist() == [2, 5]'
}

# timed WHO ROW COMMAND
timed() {
  local start=${EPOCHREALTIME/./}
  "$3" || return
  printf '%s\t%s\tms\t%de-3\n' "$1" "$2" $((${EPOCHREALTIME/./} - start))
}

who=$(lua5.4 "$(dirname "$0")/../measure.lua" | tee "$caches/machine" | cut -f1)
cat "$caches/machine"

for ((round = 1; round <= cold_rounds; round++)); do
  use_caches "$round"
  timed "$who" "start, cold cache" ours
  if [[ $cupy ]]; then timed cupy "start, cold cache" cupy || cupy=; fi
done
for ((round = 1; round <= warm_rounds; round++)); do
  timed "$who" "start, warm cache" ours
  if [[ $bare_context ]]; then timed context "start, warm cache" "$bare_context" || bare_context=; fi
done
printf '%s\tstart, %s cache\tcheck\tok\n' "$who" cold "$who" warm
