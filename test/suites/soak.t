#!/bin/bash
# shellcheck disable=SC2154
# The long form of the guest tests: kills, fuzzing beside real workloads for $SOAK_SECONDS, races, runs
# and boots. $SOAK_ROUNDS sets how many, and $NAGI_SEED is the first seed.
# timeout: 10800
. "${0%/*}/../guest/neighbour.sh"

workloads=(omp python shell stencil lammps)
rounds=${SOAK_ROUNDS:-1000}
export NAGI_SEED=${NAGI_SEED:-1}

note_time() { echo "# $1 ended at $SECONDS s"; }

# In KiB. What Linux can reclaim is a cache, not a leak.
linux_slab() {
    sync && echo 3 >/proc/sys/vm/drop_caches && sleep 2
    awk '$1 == "SUnreclaim:" { print $2 }' /proc/meminfo
}

run_then_overwrite() {
    local round
    cd "$TMPDIR" && cp "$programs/report-static" a.out || return
    for ((round = 0; round < 10 * rounds; round++)); do mcexec ./a.out >/dev/null || return; done
    cp "$programs/report-static" a.out
}

# In turn: idle, under a job, with a CPU that does not exist, and with too much memory.
boot_and_stop() {
    local round
    for ((round = 0; round < rounds / 10; round++)); do
        mcreboot.sh -c 2-3 -m 32M || return
        case $((round % 4)) in
        1) start_job spinner mcexec "$programs/report-static" spin && [[ ${spinner[3]} == LWK* ]] ;;
        2) ! mcreboot.sh -c 2,9 -m 32M ;;
        3) ! mcreboot.sh -c 2-3 -m 32M@0,100G@0 ;;
        esac || return
        mcstop+release.sh -k && [[ $(</sys/devices/system/cpu/online) == 0-3 ]] || return
        if ((round % 4 == 1)) && end_job spinner; then return 1; fi
    done
}

prepare_for_behaviour
boot_with 1G@0 --trust-users
mcexec true
free_at_first=$(free_bytes)

stop_randomising
start_neighbour
check '50 kills fill the caches' kill_jobs 50
slab_before=$(linux_slab)
check "$rounds jobs are killed at random moments" kill_jobs "$rounds"
growth=$(($(linux_slab) - slab_before))
check "Linux's slab is flat: within 256 KiB, and half a KiB for each kill" test $growth -lt $((256 + rounds / 2))
echo "# it grew by $growth KiB"
check_neighbour
check_all_is_back 'the kills leak nothing' "$free_at_first"
note_time 'the kills'
echo 2 >/proc/sys/kernel/randomize_va_space

end=$((SECONDS + ${SOAK_SECONDS:-1800}))
for ((lap = 0; lap < ${#workloads[@]} || SECONDS < end; lap++, NAGI_SEED++)); do
    start_neighbour
    NAGI_ROUNDS=20 relay "fuzz, seed $NAGI_SEED" "${other_job[@]}" "$programs/fuzz"
    NAGI_ROUNDS=20 relay "fuzz with far memory, seed $NAGI_SEED" "${other_job[@]}" --far-memory 64M "$programs/fuzz" system_calls
    NAGI_ROUNDS=20 relay "driver, seed $NAGI_SEED" "${other_user[@]}" "$programs/driver"
    check_neighbour
    NAGI_ROUNDS=20 run_cases "${behaviour_groups[lap % ${#behaviour_groups[@]}]}"
    check_workload "${workloads[lap % ${#workloads[@]}]}"
    check_all_is_back "lap $lap leaks nothing" "$free_at_first"
    note_time "lap $lap"
done

race() { NAGI_ROUNDS=$rounds run_cases "$@"; }
race signals read_restarts_after_two_handlers stop_holds_every_thread_until_continued
NAGI_ROUNDS=$((rounds / 10 + 1)) run_cases signals no_signal_is_lost_on_the_way_into_a_call # 40 in each round
race process exit_group_ends_threads_in_every_state exit_races_with_thread_creation orphans_are_reaped
race futex token_passes_on_one_core token_passes_between_two_cores
race threads moves_under_calls_and_signals_keep_the_vectors
race io io_on_fresh_pages_beside_a_thread_that_maps a_buffer_is_replaced_under_a_running_read
note_time 'the races'

stop_randomising
check "a program runs $((10 * rounds)) times and can then be overwritten" run_then_overwrite
note_time 'the runs'
check_all_is_back 'the races and the runs leak nothing' "$free_at_first"
release_lwk

check "the LWK boots and stops $((rounds / 10)) times" boot_and_stop
relay cycles env CYCLES=20 "${0%/*}/../guest/admin-cycles.t"
note_time 'the boots'
done_testing
