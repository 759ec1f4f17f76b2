#!/bin/bash
# Tests of a partition that a card passes as they are.
# arch: x86_64
# vm: --card 4,2048
# kernels: 6.12
# timeout: 1800
. "${0%/*}/../guest/cases.sh"

guest=$(realpath "${0%/*}/../guest")
for test in far-memory debuggers isolation pvas records watch; do
    relay "$test" env NAGI_DEVICE=1 "$guest/$test.t"
    if [[ -d $cgroup ]]; then rmdir $cgroup; fi
done
done_testing
