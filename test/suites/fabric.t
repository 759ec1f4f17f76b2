#!/bin/bash
# Every MPI workload, and every line of fabtests.tsv, on the libfabric provider.
# timeout: 7200
# kernels: 6.12
. "${0%/*}/../lib/launch.sh"
. "${0%/*}/../lib/fabric.sh"

stop_randomising
boot_lwk
for workload in messages stencil lammps hpcc gromacs netpipe; do check_over_llc $workload; done
relay fabtests "${0%/*}/run-fabtests"
release_lwk
done_testing
