#!/bin/bash
# The sample of the conformance lists.
# kernels: 6.12
# shares: partitions
. "${0%/*}/../lib/launch.sh"

stop_randomising
boot_lwk
for list in kselftest stress-ng; do relay $list "${0%/*}/../suites/run" --sample $list; done
release_lwk
done_testing
