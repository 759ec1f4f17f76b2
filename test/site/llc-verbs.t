#!/bin/bash
# All of LLC's cases over soft RoCE: on both kernels, on two adapters, and with hardly any memory to pin.
# timeout: 1500
. "${0%/*}/../guest/cases.sh"

packets_on() { rdma statistic show link "$1/1" | sed -E 's/.* rcvd_pkts ([0-9]+).*/\1/'; }

stop_randomising
"${0%/*}/../guest/devices/soft-roce" || bail_out 'soft RoCE did not start'
chmod 666 /dev/infiniband/*
export LLC_NETWORK=always LLC_TIMEOUT=15
ulimit -l unlimited
relay Linux "${first_user[@]}" "$programs/llc"
boot_lwk
relay LWK "${first_user[@]}" ${LAUNCH:+"$LAUNCH"} "$programs/llc"
release_lwk

# The buffers of two contexts take 2.4 MB of this.
relay 'little to pin' prlimit --memlock=3000000 "${first_user[@]}" "$programs/llc" \
    messages_of_all_sizes_arrive_whichever_side_is_first puts_and_gets_need_no_call_by_the_owner

ip link add dummy1 up type dummy
ip address add 198.51.100.1/24 dev dummy1
rdma link add rxe1 type rxe netdev dummy1 || bail_out 'the second adapter did not start'
relay 'two adapters' "$programs/llc"
check 'the second carried data' test "$(packets_on rxe1)" -gt 1000
done_testing
