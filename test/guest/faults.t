#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# Jobs are killed, run out of memory and lose pages to Linux. Nothing leaks, and no write is lost.
# vm: --numa 2
# timeout: 600
# shares: nodes
. "${0%/*}/neighbour.sh"

faults=$programs/faults
flood() { outcome "${other_job[@]}" "$faults" --role "flood_$1"; }
killed_with_sizes='*[0-9]?( )[KMG]*[0-9]?( )[KMG]*status 137'
pages_linux_took() { awk '/^(pswpout|pgmigrate_success) / { print $2 }' /proc/vmstat; }

# Linux writes back, reclaims, swaps and moves all it can of a job's pages.
squeeze() {
    local round
    cd "$(mktemp -d)" && chmod 777 . || exit
    start_job worker "${in_cgroup[@]}" "${other_job[@]}" "$faults" --role keep_checksums
    for round in 0 1 2 3; do
        sync
        echo 1G 2>/dev/null >$cgroup/memory.reclaim
        read -r -t 60 -u "${worker[2]}"
        migratepages "${worker[0]}" $((round % 2)) $((1 - round % 2)) >/dev/null 2>&1
        echo 1 >/proc/sys/vm/compact_memory
    done
    end_job worker
}

stop_randomising
use_disk
modprobe zram && echo 256M >/sys/block/zram0/disksize && mkswap -q /dev/zram0
swapon /dev/zram0 || bail_out 'cannot set up swap'
echo +memory >/sys/fs/cgroup/cgroup.subtree_control && mkdir $cgroup
boot_with 32M@1 --trust-users
mcexec true
free_at_first=$(free_bytes)

start_neighbour
check '16 jobs are killed at random moments' kill_jobs 16
check_neighbour
check_all_is_back 'the kills leak nothing' "$free_at_first"

start_neighbour
matches 'a job that maps all the memory is refused, or killed with the sizes' "$(flood memory)" \
    "@(ENOMEM after*status 0|$killed_with_sizes)"
matches 'so is one that needs too many page tables' "$(flood page_tables)" "$killed_with_sizes"
matches 'so is one that copies on write without end' "$(flood copies)" "@(E@(NOMEM|AGAIN) after*status 0|$killed_with_sizes)"
echo 2000 >/proc/sys/vm/max_map_count
matches 'a flood of mappings meets a limit' "$(flood mappings)" 'ENOMEM after*status 0'
echo 65530 >/proc/sys/vm/max_map_count
matches 'a flood of threads meets a limit' "$(flood threads)" "@(EAGAIN after*status 0|$killed_with_sizes)"
start_job bomb "${in_cgroup[@]}" "${other_job[@]}" "$faults" --role fork_bomb 2>/dev/null
matches 'a fork bomb meets a limit' "${bomb[3]}" 'E@(NOMEM|AGAIN)'
echo 1 >$cgroup/cgroup.kill
end_job bomb
check_neighbour
check_all_is_back 'the floods leak nothing' "$free_at_first"

squeeze
same 'no write is lost when Linux wants back pages that are withheld from reclaim' $? 0
mapfile -t before < <(pages_linux_took)
echo 16M >$cgroup/memory.max
squeeze
same "nor when the cgroup's limit leaves room for few of them" $? 0
echo max >$cgroup/memory.max
mapfile -t after < <(pages_linux_took)
check 'and Linux did swap and move pages' test "${after[0]}" -gt "${before[0]}" -a "${after[1]}" -gt "${before[1]}"
check_all_is_back 'that leaks nothing either' "$free_at_first"

start_job bomb "${other_user[@]}" mcexec "$faults" --role fork_bomb 2>/dev/null
check 'root can stop the partition under a fork bomb' mcstop+release.sh -k
end_job bomb
same 'and Linux has its CPUs back' "$(</sys/devices/system/cpu/online)" 0-3
done_testing
