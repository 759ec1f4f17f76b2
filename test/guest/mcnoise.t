#!/bin/bash
# mcnoise finds the LWK silent while Linux is busy, and Debian's own noise meters run there.
# shares: jobs
. "${0%/*}/../lib/launch.sh"
cd "$(mktemp -d)" || exit

stop_randomising
boot_lwk
mcnoise compare --disturb --duration 1s --json >both.json
same 'compare measures both kernels' "$(jq -c '[.runs[] | [.kernel, .cores[].cpu]]' both.json)" '[["linux",1],["lwk",2,3]]'
check 'Linux counts interrupts' jq -e '.runs[0].cores[0].causes.interrupts > 0' both.json
same 'the LWK counts no interrupt, fault, switch or system call' \
    "$(jq -c '[.runs[1].cores[].causes] | unique' both.json)" '[{"interrupts":0,"faults":0,"switches":0,"named":{}}]'
check "the page owns up to the host's noise" grep -q 'the times include the host' mcnoise.html

mcexec mcnoise detour --cpus 3 --duration 0.5s --inject 1ms/50ms --json >injected.json
check 'but it does count noise that is injected' jq -e '.runs[0].cores[0].causes | debug | .interrupts > 0' injected.json

check 'oslat runs' mcexec oslat --cpu-list 3 --cpu-main-thread 2 --duration 1 --quiet --json oslat.json
check 'and takes samples' jq -e '[.thread[].histogram[]] | add > 1000' oslat.json
check 'cyclictest runs' mcexec cyclictest --affinity=3 --interval 2000 --loops 100 --quiet --json=cyclictest.json
check 'and completes its loops' jq -e '.thread["0"].cycles == 100' cyclictest.json
release_lwk
done_testing
