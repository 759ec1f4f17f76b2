#!/bin/bash
# Counts of instructions, which QEMU has only when its clock follows them.
# arch: arm64
# vm: --paced
# timeout: 600
. "${0%/*}/../guest/counters.sh"

check_counters instructions
release_lwk
done_testing
