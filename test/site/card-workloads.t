#!/bin/bash
# All workloads give the right answers on a card, with both MPI libraries where both apply.
# vm: --card 2,2048
# kernels: 6.12
# timeout: 3600
. "${0%/*}/../guest/cases.sh"

stop_randomising
mcreboot.sh --device 1 >&2 || bail_out 'the card did not boot'
export TIMEOUT=900
for workload in omp messages lammps hpcc gromacs python shell topo; do check_workload $workload; done
for mpi in openmpi mpich; do
    check_workload stencil $mpi
    check_workload netpipe $mpi
done
release_lwk
done_testing
