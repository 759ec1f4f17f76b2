#!/bin/bash
# Open MPI runs on the libfabric provider, on the LWK.
# shares: jobs
. "${0%/*}/../lib/launch.sh"
. "${0%/*}/../lib/fabric.sh"

stop_randomising
boot_lwk
check_over_llc stencil
release_lwk
done_testing
