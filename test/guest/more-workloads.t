#!/bin/bash
# Python and MPICH on the LWK. On x86-64, `make conformance` runs them.
# arch: arm64
# timeout: 600
# shares: jobs
. "${0%/*}/../lib/launch.sh"

stop_randomising
boot_lwk
check_workload python
check_workload stencil mpich
release_lwk
done_testing
