#!/bin/bash
# Counters when Linux runs at EL2, and so has another filter for its kernel than the LWK.
# arch: arm64
# vm: --el2 vhe
. "${0%/*}/../guest/counters.sh"

check_counters counters
release_lwk
done_testing
