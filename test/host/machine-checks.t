#!/bin/bash
# The node survives the hardware errors that plain Linux survives, whichever cores they strike.
# arch: x86_64
# shellcheck disable=SC2016,SC2317 # The guest expands what is quoted.
. "${0%/*}/../lib/monitor.sh"

# Banks' states from Intel's manual, each followed by the core's.
scrubbed='0xbd000000000000c0 0x5' # Found by the scrubber: action is optional.
loaded='0xbd80000000000134 0x7'   # Loaded by a program: action is required.
corrected='0x9c00000000000005 0'  # Not in memory, for Linux counts those in silence.
physical_page=0x8c

# There is no memory at these, so nothing is retired. Each error gets its own, to be found in the log.
next_address=0xe0000000
logged() { [[ $(in_guest "dmesg | grep -ic '$1'") != 0 ]]; }

# strike NAME CPU [-b]: twice, since a core that forgets to end a machine check dies of the next.
strike() {
    for round in first second; do
        next_address=$(printf %#x $((next_address + 0x1000)))
        monitor "mce ${3:-} $2 9 $scrubbed $next_address $physical_page"
        check "$1: the $round reaches Linux's log" within 60 logged "memory failure: ${next_address%000}:"
    done
}

start_guest '-cpu Skylake-Server'
in_guest 'echo 0 >/proc/sys/kernel/randomize_va_space' # It makes each command slow in an emulator.
meeting=/sys/devices/system/machinecheck/machinecheck0/monarch_timeout
meeting_before=$(in_guest "cat $meeting")
boot
same 'a job spins on one core' "$(start_spinner)" 'LWK 2 [spin]'
strike 'broadcast from Linux' 0 -b
strike 'broadcast from a core that computes' 2 -b
strike 'local to a core that computes' 2
strike 'local to an idle core' 3
check 'the log names the core' logged 'CPU 3: machine check: uncorrected error in bank 9'
same 'the job and the LWK go on' "$(in_guest 'kill -0 $spinner && ihkosctl 0 get status && mcexec nproc')" $'RUNNING\n1'

stack=$(monitor "gva2gpa $(register 2 RSP)" 2) stack=$(printf %#x $((${stack#gpa: } & ~0xfff)))
monitor "mce -b 2 1 $loaded $stack $physical_page"
same 'a job that consumes an error gets SIGBUS' "$(in_guest 'wait $spinner 2>/dev/null; kill -l $?')" BUS
check 'and the log has the address' within 60 logged "CPU 2: machine check: .* address $stack"
same 'the LWK runs the next job' "$(in_guest 'mcexec nproc')" 2

in_guest 'ihkosctl 0 shutdown'
check 'a stopped core waits with machine checks enabled' is_parked 2
strike 'stopped, broadcast from Linux' 0 -b
strike 'stopped, broadcast from a stopped core' 2 -b
strike 'stopped, local' 3

monitor "mce 3 5 $corrected 0xe0ffe000 $physical_page"
boot
check 'a corrected error, which raises nothing, is found and logged' within 60 logged 'ADDR e0ffe000'

start_spinner >/dev/null
monitor "mce 3 1 $loaded 0xe0fff000 $physical_page"
contains 'an error that the LWK itself consumes ends the instance alone' "$(report_of_failure)" 'CPU 3: machine check'
strike 'failed, broadcast' 0 -b

same 'all goes back to Linux' "$(in_guest "mcstop+release.sh -k; cat /sys/devices/system/cpu/online $meeting")" \
    $'0-3\n'"$meeting_before"
tell_guest exit
wait "$machine"
same 'Linux logged no oops or warning' "$? $(<"$scratch/errors")" '0 '
done_testing
