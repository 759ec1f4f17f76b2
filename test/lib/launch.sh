# shellcheck shell=bash
# For guest tests that must also pass on plain Linux. They put $LAUNCH before each program: it is
# mcexec, unless the caller has set it to nothing.
. "${BASH_SOURCE[0]%/*}/tap.sh"

export LAUNCH=${LAUNCH-mcexec}

# With NAGI_DEVICE, the tests that boot in the usual way run on CPUs 2 and 3 of that card.
on_device=(${NAGI_DEVICE:+--device "$NAGI_DEVICE"})

# An LWK of two cores and 1 GiB.
# boot_lwk [OPTION...]
# shellcheck disable=SC2120
boot_lwk() {
    [[ ! $LAUNCH ]] || mcreboot.sh "${on_device[@]}" -c 2-3 -m 1G@0 "$@" >&2 || { echo 'Bail out! the LWK did not boot' && exit 1; }
}

# An emulator translates a program anew at each new address, which makes every exec several times slower.
stop_randomising() { echo 0 >/proc/sys/kernel/randomize_va_space; }
randomise() { echo 2 >/proc/sys/kernel/randomize_va_space; }

release_lwk() { [[ ! $LAUNCH ]] || check 'the LWK stops and gives everything back' mcstop+release.sh; }

# check_workload NAME [MPI]
check_workload() {
    check "$1${2:+ with $2}" env MPI="${2:-openmpi}" "${BASH_SOURCE[0]%/*}/../workloads/$1"
}
