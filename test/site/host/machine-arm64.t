#!/bin/bash
# The simulated machine with arm64's entries and either granule. It then also checks break-before-make, and
# that no core runs what its instruction cache had from a frame's earlier life.
# timeout: 1800
# shellcheck source=../../lib/tap.sh
. "${0%/*}/../../lib/tap.sh"

# arm64 has neither cards nor protection keys.
mapfile -t scenarios < <(sed -En '/is_card|\(keys_/d; s/^SCENARIO\((\w+),.*/\1/p' "${0%/*}"/../../machine/scenarios/*.cpp)
for pages in 4k 64k; do
    check "the machine builds with $pages pages" ninja -C "$NAGI_BUILD" "machine-arm64-$pages"
    relay "$pages" "$NAGI_BUILD/test/machine/machine-arm64-$pages" "${scenarios[@]}"
done
done_testing
