#!/bin/bash
# A cgroup's memory limit binds on the LWK, and kills no job that would fit on Linux.
# timeout: 600
# shellcheck disable=SC2154,SC2317 # start_job sets the arrays.
# shares: partitions
. "${0%/*}/cases.sh"

tenant=("$programs/tenant" --role)
limited=("${in_cgroup[@]}" mcexec -n 2 "${tenant[@]}")
names_limit="*mcexec: killed, because its cgroup's memory limit of 48 MiB (/job/memory.max) is exceeded*"

fits() { same "$1" "$(outcome "${limited[@]}" "${@:2}")" 'status 0'; }
is_killed() { matches "$1" "$(outcome "${limited[@]}" "${@:2}")" "${names_limit}status 137"; }
in_child=(sh -c "echo \$\$ >$cgroup/\$1/cgroup.procs && shift && exec \"\$@\"" -)
has_ended() { ! kill -0 "$1" 2>/dev/null; }

# check_killed NAME JOB
check_killed() {
    local -n doomed=$2
    eventually has_ended "${doomed[0]}" 2>/dev/null
    end_job "$2"
    matches "$1" "$? $(</tmp/said)" "137 $names_limit"
}

stop_randomising
use_disk
boot_with 256M@0
mcexec true
free_at_first=$(free_bytes)
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir $cgroup && echo 48M >$cgroup/memory.max

fits 'a job within the limit runs' use 42
is_killed 'one beyond it is killed, with the limit in the message' use 54
is_killed 'also if it has its memory backed at once' populate 54
is_killed 'or by a system call' read_into 54
is_killed 'or if it is page tables' use_page_tables 54
is_killed 'or pages that it has left in a pipe' pin_and_unmap 54
is_killed "the cgroup's memory on Linux counts too" use_beside_shared 28
fits 'memory that was mapped and hardly touched does not' use_after_mapping 40
fits 'pages that processes share count once' share 36 0
matches 'until they are written' "$(outcome "${limited[@]}" share 30 8)" "$names_limit"
matches "a child pays for what its parent has left" "$("${limited[@]}" bequeath 28 2>&1)" "$names_limit"
same 'and only once' "$("${limited[@]}" bequeath 20 2>&1)" survived

for round in 1 2 3; do
    start_job job "${limited[@]}" grow 1 36
    mkfifo "$TMPDIR/pins" && exec {pins}<>"$TMPDIR/pins" && rm "$TMPDIR/pins"
    "${limited[@]}" pin_densely 32 >&"$pins"
    exec {pins}>&-
    echo >&"${job[1]}"
    end_job job
    same "pages that an ended job had pinned stop counting as they are let go, round $round" $? 0
done

"${in_cgroup[@]}" dd if=/dev/zero of="$TMPDIR/cached" bs=1M count=30 conv=fsync status=none
check 'Linux has charged the cgroup for a cache' test "$(<$cgroup/memory.current)" -gt $((28 << 20))
fits 'which kills no job' use 40
rm "$TMPDIR/cached"

start_job large "${limited[@]}" hold 32 2>/tmp/said
fits 'of two ranks that are too large together, the smaller lives' use 22
check_killed 'and the larger is killed' large

start_job job mcexec "${tenant[@]}" hold 54 2>/tmp/said
echo "${job[0]}" >$cgroup/cgroup.procs
check_killed 'a job that is moved into the cgroup is bound' job

echo max >$cgroup/memory.max
start_job job "${limited[@]}" hold 54 2>/tmp/said
echo 48M >$cgroup/memory.max
check_killed 'a new limit binds a job that is running' job

start_job job "${limited[@]}" grow 40 40
echo 96M >$cgroup/memory.max
echo >&"${job[1]}"
end_job job
same 'and a higher one lets it grow' $? 0

# Both cores compute, while the limit falls below what has been backed ahead.
echo 200M >$cgroup/memory.max
truncate -s 4096 /dev/shm/stop
start_job one "${limited[@]}" compute 20 /dev/shm/stop
start_job two "${limited[@]}" compute 20 /dev/shm/stop
echo 24M >$cgroup/memory.max
sleep 1
printf x 1<>/dev/shm/stop
read -r -t 60 -u "${one[2]}" first
read -r -t 60 -u "${two[2]}" second
same 'jobs that compute are neither killed for untouched memory nor interrupted' "$first, $second" '0 interrupts, 0 interrupts'
end_job one
end_job two

echo 48M >$cgroup/memory.max
mkdir $cgroup/{a,b} && echo +memory >$cgroup/cgroup.subtree_control
start_job large "${in_child[@]}" a mcexec -n 2 "${tenant[@]}" hold 32 2>/tmp/said
"${in_child[@]}" b mcexec -n 2 "${tenant[@]}" use 22
check_killed "an ancestor's limit binds its children together" large

check_all_is_back 'all memory is free again' "$free_at_first"
release_lwk
done_testing
