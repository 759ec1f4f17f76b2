#!/bin/bash
# All workloads, with both MPI libraries where both apply.
# timeout: 3600
. "${0%/*}/../lib/launch.sh"

boot_lwk
for workload in omp messages lammps hpcc gromacs python shell topo; do check_workload $workload; done
for mpi in openmpi mpich; do
    check_workload stencil $mpi
    check_workload netpipe $mpi
done
release_lwk
done_testing
