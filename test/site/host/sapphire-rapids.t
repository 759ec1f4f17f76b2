#!/bin/bash
# Bochs has what QEMU's emulator lacks: PCID, AVX-512 and AMX.
# arch: x86_64
# timeout: 5400
set -eu
site=${0%/*}/..
mapfile -t commands < <(type -P awk basename cat chmod cp dirname grep mkdir mktemp mpirun.openmpi readlink realpath rm \
    sed sleep ssh tail taskset timeout true)
exec "$site/bochs/run" "$site/bochs/cases" "${commands[@]}" "$NAGI_BUILD"/test/{guest/{signals,wide},workloads/{omp-*,*-openmpi}} \
    /usr/lib/x86_64-linux-gnu/{openmpi/lib/openmpi3,pmix2/{lib/pmix,share}} /usr/share/openmpi /etc/openmpi
