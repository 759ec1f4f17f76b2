# shellcheck shell=bash
# For host tests that keep one guest running, and look at it from outside through QEMU's monitor and gdb.
# shellcheck disable=SC2016 # The guest expands what is quoted.
. "${BASH_SOURCE[0]%/*}/tap.sh"

# start_guest QEMU_ARGUMENTS [OPTION...]: the options are test/vm's.
start_guest() {
    scratch=$(mktemp -d)
    trap 'jobs -pr | xargs -r kill; wait; rm -rf "$scratch"' EXIT
    mkfifo "$scratch"/{commands,answers,monitor.in,monitor.out}
    # KVM would keep the APIC from the debugger.
    NAGI_VM_ACCEL=tcg TMPDIR=$scratch "${BASH_SOURCE[0]%/*}/../vm" --timeout 280 "${@:2}" \
        --qemu "$1 -qmp pipe:$scratch/monitor -gdb unix:$scratch/gdb,server=on,wait=off" \
        -- bash <"$scratch/commands" >"$scratch/answers" 2>"$scratch/errors" &
    machine=$!
    exec {commands}>"$scratch/commands" {answers}<"$scratch/answers" {reports}<>"$scratch/monitor.out"
    in_guest true
    ask_qemu '{"execute": "qmp_capabilities"}'
}

console_has() { grep -aq "$1" "$scratch"/nagi-vm.*/console; }

pull_plug() {
    echo '{"execute": "quit"}' 1<>"$scratch/monitor.in"
    wait "$machine"
}

# Does not wait for the command.
tell_guest() { echo "$1" >&"$commands"; }

in_guest() {
    local line
    tell_guest "{ $1; } </dev/null 2>&1; echo END"
    while read -r -u "$answers" line && [[ $line != END ]]; do echo "$line"; done
}

# debug COMMAND...: the machine stands still meanwhile. gdb's thread N is CPU N - 1.
debug() {
    timeout 60 "$(command -v gdb-multiarch || echo gdb)" -nx -batch --readnever "$NAGI_BUILD/lib/nagi/nagi.img" -ex "target remote $scratch/gdb" \
        "${@/#/--eval-command=}" 2>&1 | tr -d '\r'
}

ask_qemu() {
    local line
    echo "$1" 1<>"$scratch/monitor.in"
    while read -r -t 60 -u "$reports" line && [[ $line != '{"return"'* ]]; do :; done
    jq -j '.return | strings' <<<"$line" | tr -d '\r'
}

# monitor COMMAND [CPU]
monitor() { ask_qemu '{"execute": "human-monitor-command", "arguments": {"command-line": "'"$1"'", "cpu-index": '"${2:-0}}}"; }
register() { monitor 'info registers' "$1" | sed -n "s/.*\b$2=\([0-9a-f]*\).*/0x\1/p"; }

# The core halts, without paging and with machine checks enabled.
is_parked() { [[ $(monitor 'info registers' "$1") == *HLT=1*CR0=00000011*CR4=00000060* ]]; }

# within SECONDS COMMAND...
within() {
    local end=$((SECONDS + $1))
    until "${@:2}"; do
        ((SECONDS < end)) && sleep 0.2 || return
    done
}

# Both cores are idle after it.
boot() { in_guest 'mcreboot.sh -c 2-3 -m 64M' >&2; }

# The guest's $spinner is then its pid, and its errors go to /tmp/spinner.
start_spinner() {
    in_guest 'rm -f /tmp/line; mkfifo /tmp/line
        mcexec -n 2 "$NAGI_BUILD/test/guest/report-static" spin >/tmp/line 2>/tmp/spinner &
        spinner=$!; read -r line </tmp/line; echo $line'
}

report_of_failure() { in_guest 'while [[ $(ihkosctl 0 get status) == RUNNING ]]; do :; done; ihkosctl 0 kmsg'; }
