#!/bin/bash
# Open MPI and libfabric's own tests run on the libfabric provider, and a program that has not asked does not get it.
. "${0%/*}/../lib/tap.sh"
. "${0%/*}/../lib/fabric.sh"

unset LAUNCH FI_PROVIDER
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

providers() { fi_info "$@" | sed -n 's/^provider: //p'; }

same 'it comes last, and leaves the others as they were' "$(providers)" "$(FI_PROVIDER_PATH=$scratch providers && echo llc)"
same 'unasked, it does not claim to reach other nodes' "$(providers -c FI_REMOTE_COMM | grep llc)" ''
same 'nor when it is ruled out' "$(FI_PROVIDER=^shm,llc providers -c FI_REMOTE_COMM | grep llc)" ''
same 'asked by hints, it does' "$(providers -p llc -c FI_REMOTE_COMM)" llc
same 'asked by FI_PROVIDER, it does' "$(FI_PROVIDER=llc providers -c FI_REMOTE_COMM)" llc

# ranks_on_llc MPIRUN_OPTION...: how many of two ranks say that they talked over it. The job must be right.
ranks_on_llc() {
    env -C "$scratch" HOME="$scratch" OMP_NUM_THREADS=1 FI_LOG_LEVEL=info FI_LOG_PROV=llc timeout 120 mpirun.openmpi \
        --allow-run-as-root -H localhost:2 --bind-to none --mca oob_tcp_if_include lo "$@" -np 2 \
        "$NAGI_BUILD/test/workloads/stencil-openmpi" 4 >"$scratch/log" 2>&1 || { cat "$scratch/log" && return; }
    # The second to close may have seen the first go.
    if grep -q 'closing an endpoint with [1-9]' "$scratch/log"; then grep -c 'closing an endpoint' "$scratch/log"; else echo 0; fi
}

same 'Open MPI takes it with FI_PROVIDER=llc' "$(FI_PROVIDER=llc ranks_on_llc --mca mtl ofi)" 2
mkdir "$scratch/.openmpi"
printf '%s\n' 'mtl = ^psm,psm2' 'mtl_ofi_provider_exclude = efa,net,psm,shm,sockets,tcp,udp,verbs' \
    >"$scratch/.openmpi/mca-params.conf"
same 'Open MPI does not take it unasked, even for lack of another' "$(ranks_on_llc --mca btl self,vader)" 0
contains 'though it looked' "$(<"$scratch/log")" 'only for a program that asks for llc by name'
echo 'mtl_ofi_provider_include = llc' >"$scratch/.openmpi/mca-params.conf"
same 'with that as its default provider, --mca mtl ofi is enough' "$(ranks_on_llc --mca mtl ofi)" 2

check 'messages is right on Open MPI alone' "${0%/*}/../workloads/messages"
for workload in messages stencil lammps; do check_over_llc $workload; done
if unshare -rn true 2>/dev/null; then
    relay fabtests "${0%/*}/../suites/run-fabtests" --sample
else
    skip fabtests 'this host gives no network namespace'
fi
done_testing
