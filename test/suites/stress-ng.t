#!/bin/bash
# Every line of stress-ng.tsv.
# timeout: 7200
# On 6.1, stress-ng's own alarm can interrupt fallocate on tmpfs, and `fsize` then skips.
# kernels: 6.12
. "${0%/*}/../lib/launch.sh"

# An emulator takes seconds to zero the pages from which it has translated far-branch's code.
boot_lwk -i 60
"${0%/*}/run" stress-ng || exit
[[ ! $LAUNCH ]] || mcstop+release.sh >&2
