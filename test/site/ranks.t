#!/bin/bash
# Under the real launchers, ranks get compact cores of one node in their order, and proxies on that node.
# Node 0 holds CPUs 0-2, and node 1 CPUs 3-5.
# vm: --cpus 6 --numa 2
# kernels: 6.12
# timeout: 900
# shellcheck disable=SC2016,SC2154 # The rank's shell expands what is quoted.
. "${0%/*}/../guest/cases.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
cd "$(mktemp -d)" || exit
rank='echo "$OMPI_COMM_WORLD_RANK$PMI_RANK $$ $($0)" >>started; flock -s hold true'

have_started() { [[ $(wc -l <started) == "$1" ]]; }

# places MPI RANKS [MCEXEC_OPTION...]: each rank's cores, and the CPUs of its proxy as Linux has them.
places() {
    local hold pid cores
    : >started
    exec {hold}>hold && flock "$hold"
    "mpirun.$1" -np "$2" mcexec "${@:3}" sh -c "$rank" "$programs/report-static" </dev/null >&2 {hold}>&- &
    eventually have_started "$2"
    sort started | while read -r _ pid cores; do
        echo -n "$cores by $(sed -n 's/^Cpus_allowed_list:\s*//p' "/proc/$pid/status"); "
    done
    exec {hold}>&-
    wait $!
    echo "status $?"
}

stop_randomising
mcreboot.sh -c 4,1,5,2 -m 128M@0,128M@1 >&2 || bail_out 'the LWK did not boot'
two='LWK 1 2 by 0; LWK 4 5 by 3; status 0'
four='LWK 1 by 0; LWK 2 by 0; LWK 4 by 3; LWK 5 by 3; status 0'
for mpi in openmpi mpich; do
    same "$mpi: two ranks get a node each" "$(places $mpi 2)" "$two"
    same "$mpi: also with -n" "$(places $mpi 2 -n 2)" "$two"
    same "$mpi: four ranks get a core each" "$(places $mpi 4)" "$four"
    same "$mpi: two of four shares lie on one node" "$(places $mpi 2 -n 4)" 'LWK 1 by 0; LWK 2 by 0; status 0'
done
release_lwk
done_testing
