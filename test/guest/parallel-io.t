#!/bin/bash
# mcexec --parallel-io copies each byte on its own node, and gives the results of a single call.
# Node 0 holds CPUs 0 and 1, and node 1 holds CPUs 2 and 3.
# vm: --numa 2
# shares: nodes
. "${0%/*}/cases.sh"

stop_randomising
use_disk
if [[ ! $LAUNCH ]]; then
    relay 'Linux: transfers' taskset -c 1,3 "$programs/transfers"
    done_testing
fi

mcreboot.sh -c 1,3 -m 96M@0,96M@1 >&2 || bail_out 'the LWK did not boot'
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir $cgroup
parallel=("${in_cgroup[@]}" mcexec --parallel-io)
relay 'LWK: transfers' "${parallel[@]}" "$programs/transfers"
relay 'LWK: helpers' "${parallel[@]}" "$programs/helpers"

for folder in "$TMPDIR" /dev/shm; do
    kind=$(findmnt -no FSTYPE "$folder")
    whole=$(mcexec "$programs/transfers" --role results "$folder/whole")
    split=$("${parallel[@]}" env "$programs/transfers" --role results "$folder/split")
    echo "# $kind: $split% copied locally, and $whole% without the option"
    check "$kind: 95% of first-touched results are copied locally, after an exec" test "$split" -ge 95
    check "$kind: the file is the one that is written without the option" cmp "$folder"/{whole,split}
    rm "$folder"/{whole,split}
done

filtered=("$programs/isolation" --role exec_without_mkdir "${parallel[@]}")
check 'a call under a seccomp filter is not split' \
    test "$("${filtered[@]}" "$programs/transfers" --role results /dev/shm/filtered)" -lt 95

start_job job "${parallel[@]}" "$programs/helpers" --role writer /dev/shm/charged
# shellcheck disable=SC2016
check "the job's cgroup pays for what the helpers wrote" \
    eventually awk '$1 == "shmem" { exit $2 < 8 * 2^20 }' $cgroup/memory.stat
echo 1 >$cgroup/cgroup.freeze
check 'the cgroup can be frozen' eventually grep -q 'frozen 1' $cgroup/cgroup.events
echo 0 >$cgroup/cgroup.freeze
end_job job
check 'and removed after the job' eventually rmdir $cgroup

release_lwk
done_testing
