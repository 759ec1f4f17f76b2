#!/bin/bash
# Every line of kselftest.tsv.
# timeout: 7200
# The tests come from Linux 6.12, and some need what it added.
# kernels: 6.12
. "${0%/*}/../lib/launch.sh"

boot_lwk
"${0%/*}/run" kselftest || exit
[[ ! $LAUNCH ]] || mcstop+release.sh >&2
