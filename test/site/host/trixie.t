#!/bin/bash
# Nagi builds and runs in Debian 13: GCC 14, glibc 2.41, Open MPI 5 and Slurm 24.11.
# arch: x86_64
# timeout: 5400
set -euo pipefail
. "${0%/*}/../trixie/trees.sh"

inside=$root/test/site/trixie/inside
parts=$(cd "$root" && dirname {*,tools/*,test/guest}/CMakeLists.txt | paste -sd ';')
export NAGI_BUILD=$build/trixie

fetch_trixie_root
mkdir -p "$NAGI_BUILD"
{
    "$inside" cmake -G Ninja -B "$NAGI_BUILD" -DPARTS="$parts" --log-level=WARNING
    "$inside" ninja -C "$NAGI_BUILD" -j "${JOBS:-$(nproc)}"
    "$inside" make -s -C test/workloads
    "$root/scripts/fetch-linux" latest
    "$root/scripts/build-module" latest -j "${JOBS:-$(nproc)}"
} >&2
"$root/test/vm" --kernel latest -- "$inside" test/site/trixie/cases
