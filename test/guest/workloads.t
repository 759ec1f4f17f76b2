#!/bin/bash
# Unmodified OpenMP and MPI programs give the right answers on the LWK.
# timeout: 600
# shares: jobs
. "${0%/*}/../lib/launch.sh"

stop_randomising
boot_lwk
check_workload omp
check_workload stencil openmpi
check_workload lammps
release_lwk
done_testing
