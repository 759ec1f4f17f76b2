#!/bin/bash
# Every line of stress-ng.tsv.
# timeout: 7200
# On 6.1, stress-ng's own alarm can interrupt fallocate on tmpfs, and `fsize` then skips.
# kernels: 6.12
. "${0%/*}/../lib/launch.sh"

boot_lwk
"${0%/*}/run" stress-ng || exit
[[ ! $LAUNCH ]] || mcstop+release.sh >&2
