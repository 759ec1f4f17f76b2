#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# A job with far memory outgrows its partition, at its own cgroup's cost.
# shares: partitions
. "${0%/*}/cases.sh"

far=(mcexec --far-memory 256M)
charged_mib() { echo $(($(<$cgroup/memory.current) >> 20)); }

stop_randomising
boot_with 64M@0
mcexec true
free_at_first=$(free_bytes)
relay far "${far[@]}" "$programs/far"
check 'with one page table, an eviction interrupts the other core' \
    test "$("${far[@]}" --one-page-table "$programs/far" --role page_out)" -gt 0

stencil=("$programs/stencil" 128 2)
wanted=$("${stencil[@]}" | grep -o '"checksum":"[^"]*"')
matches 'an OpenMP stencil of twice the partition gives the same checksum' \
    "$("${far[@]}" "${stencil[@]}")" "*${wanted:-no checksum}*"

"${far[@]}" -n 2 "$programs/far" --role fill 64 &
check 'two jobs outgrow the partition side by side' "${far[@]}" -n 2 "$programs/far" --role fill 64
wait $!
same 'and both end well' $? 0
check 'so do two copies in one address space' "${far[@]}" --pvas 2 "$programs/far" --role fill 48

cd "$(mktemp -d)" || exit
outcome prlimit --core=unlimited "${far[@]}" "$programs/far" --role crash &>/dev/null
check 'a core file holds far pages' grep -aq 'far page 42' core*

matches 'a full far tier is an ordinary shortage' "$(outcome mcexec --far-memory 32M "$programs/far" --role fill 128)" \
    'mcexec: killed, because the LWK is out of memory: *, and 32 of 32 MiB of far memory*status 137'
for size in 1M 3T lots; do
    matches "a size of $size is refused" "$(outcome mcexec --far-memory $size true)" "mcexec: --far-memory: *$size*status 1"
done

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir $cgroup
start_job job "${in_cgroup[@]}" "${first_user[@]}" "${far[@]}" "$programs/far" --role hold
check "it is charged to the user's cgroup" test "$(charged_mib)" -ge 64
kill -KILL "${job[0]}"
end_job job
check 'and goes back when the job is killed' test "$(charged_mib)" -lt 16
echo 32M >$cgroup/memory.max
matches "the cgroup's limit holds" "$(outcome "${in_cgroup[@]}" "${far[@]}" "$programs/far" --role fill 128)" '*status 137'

check_all_is_back 'all memory is free again' "$free_at_first"
release_lwk
done_testing
