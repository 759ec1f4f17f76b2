#!/bin/bash
# LLC's cases on the LWK, where it copies through XPMEM, and on Linux over soft RoCE.
. "${0%/*}/cases.sh"

stop_randomising
boot_lwk
export NAGI_ROUNDS=2
relay 'within a node' "${first_user[@]}" ${LAUNCH:+"$LAUNCH"} "$programs/llc"
if [[ $LAUNCH ]]; then
    same 'messages take no core into the kernel' "$(mcexec "$programs/llc" --role entries_of_messages)" $'0\n0'
    same 'nor does a pattern that ends during the computing' \
        "$(mcexec "$programs/llc" --role entries_of_overlap)" $'0\n0'
fi
release_lwk

# To find out that a remote peer has died takes seconds. site/llc-verbs.t has all those cases.
"${0%/*}/devices/soft-roce" || bail_out 'soft RoCE did not start'
mapfile -t quick < <("$programs/llc" --list | grep -Ev 'die|dead_one|exec|kill')
relay 'soft RoCE' env LLC_NETWORK=always "$programs/llc" "${quick[@]}"
done_testing
