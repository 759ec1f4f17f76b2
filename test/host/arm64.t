#!/bin/bash
# The port to arm64 boots and runs a job. `make test ARCH=arm64` does the rest.
# arch: x86_64
. "${0%/*}/../lib/tap.sh"

export NAGI_ARCH=arm64 NAGI_BUILD=$NAGI_BUILD/arm64
kernel=6.12
[[ -e $NAGI_BUILD/linux/$kernel ]] || kernel=$(basename "$NAGI_BUILD"/linux/*)

output=$("${0%/*}/../vm" --kernel "$kernel" --timeout 280 -- sh -ec 'mcreboot.sh -c 2-3 -m 256M@0 >&2
    mcexec sh -c "uname -m; nproc | cat"; mcstop+release.sh >&2; nproc' </dev/null)
same 'a shell and its children run on two cores of the LWK, and Linux gets them back' "$output, status $?" \
    $'aarch64\n2\n4, status 0'
done_testing
