#!/bin/bash
# PAPI on a processor that it knows.
# arch: arm64
# vm: --cpu-model neoverse-n1
. "${0%/*}/perf.sh"

boot_lwk
check_papi ${LAUNCH:+"$LAUNCH"}
release_lwk
done_testing
