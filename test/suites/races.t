#!/bin/bash
# The cases in which threads and processes race, on more cores than the guest tests have.
# vm: --cpus 10
# kernels: 6.12
# timeout: 3600
. "${0%/*}/../guest/cases.sh"

prepare_for_behaviour
for cores in 2-5 2-9; do
    [[ ! $LAUNCH ]] || mcreboot.sh -c $cores -m 1G@0 >&2 || bail_out 'the LWK did not boot'
    for group in signals process threads futex sharing mappings io; do run_cases "$group"; done
    release_lwk
done
done_testing
