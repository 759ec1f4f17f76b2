#!/bin/bash
# With 64 KiB pages the commands pick that image, and the tests of behaviour, safety and faults pass as they are.
# arch: arm64
# kernels: 6.12-64k
# vm: --numa 2
# timeout: 5400
. "${0%/*}/../guest/admin.sh"

same 'Linux has pages of 64 KiB' "$page_size" 65536
refused "the image is for pages of 4 KiB, but Linux's have 64 KiB" \
    mcreboot.sh -c 2-3 -m 64M@0 --image "$NAGI_BUILD/lib/nagi/nagi.img"

tests=$(realpath "${0%/*}/..")
relay guest "$tests/lib/in-turn" "$tests"/guest/{behaviour,transcripts,isolation,faults,workloads}.t
done_testing
