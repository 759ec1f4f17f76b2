#!/bin/bash
# Utility threads run on Linux's CPUs, and leave the core that computes alone.
# shares: jobs
# shellcheck disable=SC2016 # gdb has its own variables.
. "${0%/*}/cases.sh"

aside=$programs/aside overlap=$NAGI_BUILD/test/workloads/overlap
export UCX_TLS=self,sm OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader

stop_randomising
boot_with 384M@0
run_cases utility
[[ $LAUNCH ]] || done_testing
free=$(free_bytes)

relay 'one core' mcexec -c 1 "$aside"
same 'an idle core serves the calls that need the LWK' "$(mcexec "$aside" --role beside_visits)" 0
check '--uti-use-last-cpu has the last serve them' test "$(mcexec --uti-use-last-cpu "$aside" --role beside_visits)" -gt 0

# picks WANTED OPTION...
picks() { same "${*:2} picks its threads" "$(mcexec "${@:2}" "$aside" --role threads 2>&1)" "$1 LWK"; }
picks 'LWK LWK LWK LWK' --enable-uti --utility-threads
picks 'LWK LWK Linux Linux' --utility-threads='own-*,given-name'
picks 'Linux LWK LWK Linux' -u 1 --utility-threads=given-name
picks 'LWK Linux LWK LWK' --utility-threads=libstdc++
matches 'a static program is refused' "$(outcome mcexec --utility-threads "$programs/report-static")" \
    '*linked dynamically*status 1'

same "with MPICH's asynchronous progress the messages come, and the rank's core takes no entry" \
    "$(MPIR_CVAR_ASYNC_PROGRESS=1 mpirun.mpich -launcher fork -hosts localhost -np 2 \
        mcexec -n 2 --utility-threads "$overlap-mpich" 5 30 2>&1 | uniq)" 'wrong=0 early=5 entries=0 sharing=0'
matches "no thread of Open MPI or PMIx shares a rank's core" \
    "$(mpirun.openmpi --allow-run-as-root -H localhost:2 --bind-to none -np 2 \
        mcexec -n 2 --utility-threads "$overlap-openmpi" 1 0.02 2>&1 | cut -d ' ' -f 1,4 | uniq)" 'wrong=0 sharing=0'

cd "$(mktemp -d)" || exit
echo core >/proc/sys/kernel/core_pattern
echo 0 >/proc/sys/kernel/core_uses_pid
(ulimit -c unlimited && mcexec "$aside" --role crash; true) 2>/dev/null
same 'a core file has the registers of utility threads' \
    "$(gdb -nx -batch -iex 'set auto-solib-add off' -ex 'thread apply all -q info symbol $pc' "$aside" core 2>&1 |
        grep -o '^spin\|libc.so.6$' | sort | xargs)" 'libc.so.6 libc.so.6 spin'

check_all_is_back 'all memory is back' "$free"
release_lwk
done_testing
