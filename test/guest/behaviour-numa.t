#!/bin/bash
# Memory policy works on the LWK as on Linux. Node N holds CPU N, and node 4 has no CPU.
# vm: --numa 5
. "${0%/*}/cases.sh"

stop_randomising
boot_with 64M@2,64M@3,64M@4
run_cases numa
release_lwk
done_testing
