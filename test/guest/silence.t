#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# A program that computes has its core to itself, and costs Linux nothing, however busy Linux is.
# shares: jobs
. "${0%/*}/cases.sh"

seconds=10

# Only Linux's scheduler adds to a cgroup's figure. The process's own figures include the LWK's time.
linux_microseconds() { awk '$1 == "usage_usec" { print $2 }' $cgroup/cpu.stat; }

disturb_linux() {
    sync
    echo 1 >/proc/sys/vm/drop_caches
    echo 1 >/proc/sys/vm/compact_memory
    cat /proc/"$1"/{stat,status,cmdline} >/dev/null
}

stop_randomising
boot_with 64M@0
mkdir $cgroup
start_job job "${in_cgroup[@]}" mcexec "$programs/silence" --role compute $seconds
before=$(linux_microseconds)
same "Linux has only its own CPUs while the program runs" "$(</sys/devices/system/cpu/online)" 0-1
for ((end = SECONDS + seconds + 60; SECONDS < end; )); do
    disturb_linux "${job[0]}"
    if read -r -t 1 -u "${job[2]}" interrupts; then break; fi
done
used=$(($(linux_microseconds) - before))
same "the core takes no interrupt in $seconds s" "$interrupts" 0
check "Linux counts the proxy's time" test "$before" -gt 0
check "the proxy uses under 5% of a CPU" test $used -lt $((seconds * 1000000 / 20))
echo "# the proxy used $used us in $seconds s"
end_job job
same 'the program ends well' $? 0

run_cases silence
use_disk
# shellcheck disable=SC2119 # All cases.
run_housekeeping_cases
release_lwk
done_testing
