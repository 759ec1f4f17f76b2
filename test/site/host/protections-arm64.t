#!/bin/bash
# PAN, PXN and the rights of the LWK's own pages are in force: gdb leads a core astray in a system call.
# arch: arm64
# shellcheck disable=SC2016 # gdb and the guest expand what is quoted.
. "${0%/*}/../../lib/monitor.sh"

# in_a_call COMMAND...: $stack and $code are then the program's, and have just been used.
in_a_call() {
    in_guest 'mcexec -c 0 sh -c "while :; do kill -0 \$\$; done" >/dev/null 2>&1 & true'
    debug 'hbreak *handle_system_call' continue delete \
        'set $stack = *(long *)($x1 + 248)' 'set $code = *(long *)($x1 + 256) - 4' 'set $call = (long)$pc' "$@"
}

# copying FROM TO: commands with which the LWK copies a word, and then comes back.
copying() { copy=("set \$x1 = $1" "set \$x0 = $2" 'set $x2 = 8' 'set $x30 = $call' 'set $pc = (long)&memcpy'); }

# check_panics NAME SYNDROME COMMAND...
check_panics() {
    boot
    in_a_call "${@:3}" >"$scratch/said"
    local report
    report=$(report_of_failure)
    # shellcheck disable=SC2053
    if [[ $report == *'exception in the LWK'*'esr '$2' '* ]]; then pass "$1"; else fail "$1" "$(<"$scratch/said")" "$report"; fi
}

# Faults of permission, at the level of a page or of a block.
in_a_read='9600000[ef]' in_a_write='9600004[ef]' in_a_fetch='8600000[ef]'

start_guest ''
copying '$code' '$sp - 64'
check_panics "the LWK cannot read a program's memory by mistake" "$in_a_read" "${copy[@]}"
copying '$sp' '$stack'
check_panics 'nor write it' "$in_a_write" "${copy[@]}"
check_panics "nor run a program's code" "$in_a_fetch" 'set $pc = $code'
check_panics 'nor run its own stack' "$in_a_fetch" 'set $pc = $sp'
copying '$sp' '$call'
check_panics 'nor write its own code' "$in_a_write" "${copy[@]}"
pull_plug
done_testing
