#!/bin/bash
# LLC's examples build as their comments say, and it starts under launchers, alone and beside MPI.
. "${0%/*}/../lib/tap.sh"

project=$(realpath "${0%/*}/../..")
cases=$NAGI_BUILD/test/guest/llc
cd "$(mktemp -d)" || exit
trap 'rm -rf "$PWD"' EXIT
openmpi() { timeout 100 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none "$@" 2>&1; }

DESTDIR=$PWD cmake --install "$NAGI_BUILD/comm" >/dev/null
found=$(find "$PWD" -name llc.pc -printf %h)
export LD_LIBRARY_PATH=${found%/pkgconfig}
read -ra flags < <(PKG_CONFIG_PATH=$found PKG_CONFIG_SYSROOT_DIR=$PWD pkg-config --cflags --libs llc)
build() { check "$2 builds with $1" "$1" -Wall -Wextra -Werror -o "$3" "$project/comm/llc/examples/$2" "${flags[@]}"; }
build cc halo.c halo
build cc tickets.c tickets
build mpicc.openmpi beside-mpi.c beside-openmpi
build mpicc.mpich beside-mpi.c beside-mpich

same 'without a launcher a job has one rank' "$(./halo 2>&1)" '1 ranks, sum 1'
same 'the halo runs under mpirun' "$(openmpi -np 5 ./halo)" '5 ranks, sum 15'
same 'so do the tickets' "$(openmpi -np 3 ./tickets)" 'the squares add up to 328350'
same 'Open MPI can carry the addresses' "$(openmpi -np 3 ./beside-openmpi)" '3 ranks, sum 3'
same 'so can MPICH' "$(timeout 100 mpirun.mpich -np 3 ./beside-mpich 2>&1)" '3 ranks, sum 3'
contains 'a launcher without PMIx is named as the cause' "$(timeout 100 mpirun.mpich -np 2 ./halo 2>&1)" \
    'halo: this launcher does not offer PMIx'

# Otherwise mpirun kills the other rank as soon as one has failed.
outcome=$(openmpi --mca orte_abort_on_non_zero_status 0 --mca orte_allowed_exit_without_sync 1 \
    -np 1 ./halo : -np 1 env LLC_ENGINES=0 ./halo)
contains 'a rank with a bad setting says so' "$outcome" "halo: LLC_ENGINES is '0'"
contains 'and holds nobody up' "$outcome" 'halo: peer 1 is lost'

for order in MLlm LMml MLml LMlm; do
    outcome=$(openmpi -np 3 "$cases" --role job_beside_mpi $order)
    same "LLC and MPI start and end in the order $order" "${outcome%%,*}" '3 ranks used each other'
done
same 'a death reaches ranks that never met the dead one' \
    "$(openmpi --mca orte_allowed_exit_without_sync 1 -np 7 "$cases" --role job_with_a_death)" \
    '6 ranks heard of the death, and went on'
done_testing
