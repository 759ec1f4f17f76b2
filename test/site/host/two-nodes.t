#!/bin/bash
# Two guests, each with an LWK and joined by a Unix socket, run one MPI job and get one guest's result.
# FABRIC=verbs or llc joins them by soft RoCE, WORKLOADS names more to run, and KERNEL chooses their Linux.
# timeout: 1200
. "${0%/*}/../../lib/launch.sh"

here=$(realpath "${0%/*}/..")
shared=$(mktemp -d)
FABRIC=${FABRIC:-tcp} WORKLOADS=${WORKLOADS:-}
# shellcheck source=../../guest/devices/verbs.sh
. "$here/../guest/devices/verbs.sh"
trap 'jobs -pr | xargs -r kill; wait; rm -rf "$shared"' EXIT

# node NAME SOCKET_SIDE
node() {
    local link="-netdev stream,id=link,server=$2,addr.type=unix,addr.path=$shared/link"
    exec "$here/../vm" --kernel "${KERNEL:-6.12}" --timeout 1100 --rw "$shared" \
        --qemu "$link -device virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0$1" \
        -- env "LAUNCH=$LAUNCH" "FABRIC=$FABRIC" "WORKLOADS=$WORKLOADS" \
        "$here/mpi-node" "$1" "$shared" </dev/null >&2
}

node a on &
first=$!
until [[ -S $shared/link ]] || ! kill -0 $first 2>/dev/null; do sleep 0.2; done
node b off &
# Should either fail, the other would wait for it in vain.
for _ in 1 2; do wait -n || { echo 'Bail out! a node failed' && exit 1; }; done

cd "$shared" || exit
on_lwk=$([[ $LAUNCH ]] && echo 0 || echo -1)
same 'each node runs two ranks, on the kernel that was asked for' "$(sort places)" \
    "$(printf "node-%s $on_lwk\n" a a b b)"
contains 'the job has four ranks' "$(<two-nodes)" ranks=4
same 'its result is that of a single node' "$(grep -v ^ranks two-nodes)" "$(grep -v ^ranks one-node)"
# shellcheck disable=SC2016
check 'and is right' awk -F= '$1 == "error" { right = $2 + 0 < 1e-9 && $2 ~ /[0-9]/ } END { exit !right }' two-nodes
check 'the halos crossed the link' test "$(<bytes-received)" -gt $((40 * 2 * 65536))
if [[ $FABRIC == verbs ]]; then
    same 'with --prdma the result is the same' "$(<prdma-stencil)" "$(<two-nodes)"
    # shellcheck disable=SC2016
    check 'and patterns carry most of the halos' awk '{ print } /patterns carried/ && $6 > 60 && $11 > 60 { n++ }
        END { exit n != 4 }' prdma-report
    take_over 'persistent RDMA between the nodes' 0 "$(<prdma-cases)"
    check_pingpong 'between the nodes' "$(cat pingpong.[ab])"
    check_write_bw 'between the nodes' "$(<write-bw.a)"
    same 'LLC joins the two' "$(<llc-job)" '4 ranks used each other, and relayed 0 bytes'
    same 'a death on one is heard of on the other' "$(<llc-death)" '2 ranks heard of the death, and went on'
fi
for workload in $WORKLOADS; do same "$workload is right with a rank on each node" "$(<"$workload.result")" "ok $workload"; done
done_testing
