# shellcheck shell=bash disable=SC2034
# For tests of the libfabric provider.

export FI_PROVIDER_PATH=${NAGI_BUILD:-$(realpath "${BASH_SOURCE[0]%/*}/../../build")}/lib/libfabric

# For mpirun.openmpi. They leave it no other way between ranks, for windows either.
mpi_over_llc=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include llc --mca btl self --mca osc pt2pt
    -x FI_PROVIDER_PATH)

# check_over_llc WORKLOAD [TITLE]
check_over_llc() {
    check "$1 over LLC${2:+, $2}" env MPIFLAGS="${mpi_over_llc[*]}" "${BASH_SOURCE[0]%/*}/../workloads/$1"
}
