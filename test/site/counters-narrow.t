#!/bin/bash
# Counters of 32 bits, as before PMUv3p5.
# arch: arm64
# vm: --cpu-model cortex-a72
. "${0%/*}/../guest/counters.sh"

check_counters counters
check 'a count goes on past 32 bits' ${LAUNCH:+"$LAUNCH"} "$programs/counters" --role count_past_32_bits
release_lwk
done_testing
