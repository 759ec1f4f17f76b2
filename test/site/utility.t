#!/bin/bash
# The behaviour cases that name no CPU also hold for a thread that runs on Linux.
# timeout: 900
. "${0%/*}/../guest/cases.sh"

stop_randomising
prepare_for_behaviour
boot_with 384M@0
NAGI_ROUNDS=20 run_cases utility
for group in signals futex time mappings sharing io; do NAGI_UTILITY=1 run_cases $group; done
release_lwk
done_testing
