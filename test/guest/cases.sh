# shellcheck shell=bash disable=SC2034
# For guest tests that run the programs built from this folder.
# shellcheck source=../lib/launch.sh
. "${BASH_SOURCE[0]%/*}/../lib/launch.sh"

programs=$NAGI_BUILD/test/guest
page_size=$(getconf PAGESIZE)
behaviour_groups=(signals process exec threads futex time memory mappings sharing io tracing)
[[ $HOSTTYPE != aarch64 ]] || behaviour_groups+=(processor)

bail_out() { echo "Bail out! $1" && exit 1; }

# Put these before a command to run it as one of two ordinary users.
first_user=(setpriv --reuid=1001 --regid=1001 --clear-groups)
other_user=(setpriv --reuid=1002 --regid=1002 --clear-groups)

# Put this before a command to run it in $cgroup, which the test makes.
cgroup=/sys/fs/cgroup/job
in_cgroup=(sh -c "echo \$\$ >$cgroup/cgroup.procs && exec \"\$@\"" -)

# boot_with MEMORY [OPTION...]
boot_with() { [[ ! $LAUNCH ]] || mcreboot.sh "${on_device[@]}" -c 2-3 -m "$@" >&2 || bail_out 'the LWK did not boot'; }

# Tries for a minute.
eventually() {
    local end=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.1
    done
}

free_bytes() { ihkosctl 0 query_free_mem | tr , '\n' | awk -F @ '{ sum += $1 } END { printf "%.0f", sum }'; }
has_free_bytes() { [[ $(free_bytes) == "$1" ]]; }

# check_all_is_back NAME BYTES
check_all_is_back() {
    eventually has_free_bytes "$2"
    same "$1" "$(free_bytes) bytes free, $(mcexec "$programs/report-static")" "$2 bytes free, LWK 2 3"
}

# outcome COMMAND...: prints its output and errors, and then its status.
outcome() {
    "$@" 2>&1
    echo "status $?"
}

# matches NAME TEXT PATTERN
matches() {
    # shellcheck disable=SC2053
    if [[ $2 == $3 ]]; then pass "$1"; else fail "$1" "got:    $2" "wanted: $3"; fi
}

# start_job NAME COMMAND...: runs it in the background, and waits for its first line. The array NAME
# then holds its pid, descriptors for its input and its output, and that line.
start_job() {
    local -n named_job=$1
    local folder input output line=''
    folder=$(mktemp -d) && mkfifo "$folder"/{in,out}
    (
        for input in "${job_inputs[@]}"; do exec {input}>&-; done
        exec "${@:2}"
    ) <"$folder/in" >"$folder/out" &
    exec {input}>"$folder/in" {output}<"$folder/out"
    job_inputs[input]=$input
    read -r -t 60 -u "$output" line
    named_job=($! "$input" "$output" "$line")
}
job_inputs=()

# end_job NAME: closes its input, and gives its status.
end_job() {
    # shellcheck disable=SC2178
    local -n named_job=$1
    local input=${named_job[1]} output=${named_job[2]}
    exec {input}>&-
    unset "job_inputs[input]"
    grep '^#' <&"$output"
    exec {output}<&-
    wait "${named_job[0]}"
} 2>/dev/null

# Makes $TMPDIR a real file system, which has writeback, reclaim and O_DIRECT.
use_disk() {
    export TMPDIR=/mnt/disk
    mkdir -p $TMPDIR && truncate -s 1G /dev/shm/disk && modprobe -a loop ext4 crypto-crc32c &&
        mkfs.ext4 -q -O ^has_journal /dev/shm/disk && mount -o loop /dev/shm/disk $TMPDIR &&
        chmod 1777 $TMPDIR && return
    bail_out 'cannot make a disk'
}

prepare_for_behaviour() {
    use_disk
    echo 8 >/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages
    echo 200000 >/proc/sys/vm/max_map_count
}

# run_cases GROUP [CASE...]: on either kernel the program gets two CPUs.
run_cases() {
    if [[ $LAUNCH ]]; then
        relay "LWK: $1" "$LAUNCH" "$programs/$1" "${@:2}"
    else
        relay "Linux: $1" taskset -c 2-3 "$programs/$1" "${@:2}"
    fi
}

# run_housekeeping_cases [CASE...]: needs use_disk.
run_housekeeping_cases() {
    mkdir -p $cgroup && echo +memory >/sys/fs/cgroup/cgroup.subtree_control
    relay 'LWK: housekeeping' "${in_cgroup[@]}" mcexec "$programs/housekeeping" "$@"
}

# compare_transcripts FIRST_SEED LAST_SEED [apart]
compare_transcripts() {
    local fuzzer=("$programs/fuzz" --role transcript "$@")
    "${fuzzer[@]}" >"$TMPDIR/expected" || bail_out 'the fuzzer fails on Linux'
    same "seeds $1 to $2 give Linux's results, errors and memory" \
        "$($LAUNCH "${fuzzer[@]}" 2>&1 | diff -F ^seed -U 2 "$TMPDIR/expected" - | head -20)" ''
}
