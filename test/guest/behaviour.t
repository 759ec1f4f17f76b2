#!/bin/bash
# Programs cannot tell the LWK from Linux. With LAUNCH empty, plain Linux passes the same cases.
# timeout: 900
# shares: jobs
. "${0%/*}/cases.sh"

stop_randomising
prepare_for_behaviour
boot_with 384M@0
for group in "${behaviour_groups[@]}"; do
    if [[ $group == @(exec|memory|mappings) ]]; then randomise; else stop_randomising; fi
    run_cases "$group"
done
release_lwk
done_testing
