# shellcheck shell=bash
# What every machine must pass, in its guest.
. "${BASH_SOURCE[0]%/*}/../guest/cases.sh"

# check_uses FEATURE...: as the LWK's log names them.
check_uses() {
    local feature line
    line=$(ihkosctl 0 kmsg | grep using:)
    for feature; do contains "the LWK uses $feature" "$line " " $feature "; done
}

check_usual_cases() {
    check_workload omp
    check_workload stencil openmpi
    run_cases signals
}
