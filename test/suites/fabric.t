#!/bin/bash
# Every MPI workload, and every line of fabtests.tsv, on the libfabric provider.
# timeout: 7200
# kernels: 6.12
# vm: --mem 4096
. "${0%/*}/../lib/launch.sh"
. "${0%/*}/../lib/fabric.sh"

stop_randomising
# That adds to the usual 1 GiB, since three of the tests fill as much on each side.
boot_lwk -m 1536M@0
for workload in messages stencil lammps hpcc gromacs netpipe; do check_over_llc $workload; done
relay fabtests "${0%/*}/run-fabtests"
release_lwk
done_testing
