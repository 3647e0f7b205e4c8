#!/usr/bin/env bash
# Fuzzes the readers of particle, grid, mesh and checkpoint files. Arguments go to libFuzzer: fuzz.sh -max_total_time=1800
set -euo pipefail
source "$(dirname "$0")/../../../scripts/setup.sh"

install_packages libclang-rt-22-dev zstd
use_python_tools
build mote
build fuzz-files
mkdir -p "$root/build/release/fuzzing/files"
cd "$root/build/release/fuzzing/files"
python "$root/tests/fuzz/files/seeds.py" corpus ../../bin/mote
exec ../../bin/fuzz-files -max_len=4096 -print_final_stats=1 "$@" corpus
