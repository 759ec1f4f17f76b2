#!/bin/bash
# Programs cannot tell the LWK from Linux. With LAUNCH empty, plain Linux passes the same cases.
# vm: --append init_on_alloc=0
# kernels: all
# timeout: 900
. "${0%/*}/cases.sh"

prepare_for_behaviour
boot_with 384M@0
for group in "${behaviour_groups[@]}"; do run_cases "$group"; done
release_lwk
done_testing
