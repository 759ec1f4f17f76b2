#!/bin/bash
# mcexec --prdma, with the MPI that the variable MPI names. test/host/prdma.t has the library's own tests.
# shares: jobs
. "${0%/*}/../lib/launch.sh"

stop_randomising
boot_lwk
report=$(mktemp)
printf '#!/bin/sh\nPRDMA_REPORT=1 exec mcexec --prdma "$@" 2>>%s\n' "$report" >"$report.sh"
chmod +x "$report.sh"

same 'a program without MPI runs as before' "$(mcexec --prdma sh -c 'echo hello' 2>&1)" hello
same "the user's preloads come first" "$(MCKERNEL_LD_PRELOAD=libm.so.6 mcexec --prdma printenv LD_PRELOAD | sed 's,/.*/,,')" \
    libm.so.6:libprdma.so
LAUNCH=$report.sh check_workload stencil "${MPI:-openmpi}"
# shellcheck disable=SC2016
check 'patterns carry its halos, with one rendezvous for each' awk '{ print }
    /patterns carried/ && $6 > 40 && $11 > 40 && $15 == $17 { n++ } END { exit n != 2 }' "$report"
release_lwk
done_testing
