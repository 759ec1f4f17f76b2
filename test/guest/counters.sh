# shellcheck shell=bash
# For tests of the processor's counters, which only QEMU's arm64 has.
# shellcheck source=cases.sh
. "${BASH_SOURCE[0]%/*}/cases.sh"

# check_counters GROUP...: leaves the LWK running.
check_counters() {
    local group
    stop_randomising
    for group; do LAUNCH='' run_cases "$group"; done
    boot_lwk
    [[ $LAUNCH ]] || return 0
    for group; do run_cases "$group"; done
    check 'counting cycles does not disturb a thread' mcexec "$programs/metering" --role count_cycles_in_silence
    check 'an instance counts the cycles of all threads' mcexec "$programs/metering" --role count_the_cycles_of_an_instance
}
