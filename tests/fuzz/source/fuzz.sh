#!/usr/bin/env bash
# Fuzzes the parser and the checker. Arguments go to libFuzzer: fuzz.sh -max_total_time=1800
set -euo pipefail
source "$(dirname "$0")/../../../scripts/setup.sh"

install_packages libclang-rt-22-dev
build mote-fuzz-source
mkdir -p "$root"/build/release/fuzzing/source/{corpus,seeds}
cd "$root/build/release/fuzzing/source"
sed -nE 's/^MOTE_(FIXED|INFIX)\(\w+, ("[^"]+").*/\2/p' "$root/compiler/frontend/syntax/Tokens.def" >dictionary
# Each part of a split lit test is a seed of its own. Comments would only soak up mutations.
find "$root"/{dsl-examples,tests} -name '*.mote' -exec awk '
  FNR == 1 || /^#--- / { close(seed); seed = "seeds/" ++count }
  !/^ *(#|$)/ { print >seed }' {} +

# limits::kStackBytes
ulimit -s $((64 * 1024))
exec ../../bin/mote-fuzz-source -dict=dictionary -max_len=4096 -timeout=120 -entropic_scale_per_exec_time=1 \
  -print_final_stats=1 "$@" corpus seeds
