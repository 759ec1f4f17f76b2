#!/bin/bash
# What only the machine can show or cause, through QEMU's monitor and gdb: the LWK's protections, an
# NMI, a machine check, an overflow of its stack, and the state of its cores after Linux has ended.
# arch: x86_64
# shellcheck disable=SC2016 # gdb and the guest expand what is quoted.
. "${0%/*}/../../lib/monitor.sh"

# send_nmi CPU [COMMAND...]: a write to that physical address is a message to the CPU's APIC.
send_nmi() {
    debug 'maintenance packet Qqemu.PhyMemMode:1' "set *(int *)0xfee0${1}000 = 0x400" \
        'maintenance packet Qqemu.PhyMemMode:0' "${@:2}"
}

start_guest ''
boot
same 'a job spins on one core' "$(start_spinner)" 'LWK 2 [spin]'
for cpu in 2 3; do
    same "CPU $cpu has SMEP, SMAP, NX and write protection on" \
        "$(($(register $cpu CR4) >> 20 & 3)) $(($(register $cpu EFER) >> 11 & 1)) $(($(register $cpu CR0) >> 16 & 1))" '3 1 1'
done

# Each line has an address, a frame and flags. X forbids execution, U admits programs, and W allows writes.
monitor 'info tlb' 2 | grep '^ffff' >"$scratch/pages"
check 'the LWK has pages of code and of data' awk '$3 ~ /^-/ { code++ } $3 ~ /W$/ { data++ } END { exit !code || !data }' "$scratch/pages"
same 'no frame of its code is writable, at any address' \
    "$(awk '$3 ~ /^-/ { code[$2] } $3 ~ /W$/ { data[$2] } END { for (frame in code) if (frame in data) print frame }' "$scratch/pages")" ''
same 'none of its pages admits a program' "$(awk '$3 ~ /U/' "$scratch/pages")" ''

for cpu in 2 3; do
    contains "CPU $cpu takes a stray NMI" "$(send_nmi $cpu 'hbreak *handle_critical_trap' continue)" \
        "Thread $((cpu + 1)) hit Breakpoint 1"
done
same 'and both go on' "$(in_guest 'mcexec nproc; mcstat --prometheus | grep ^nagi_jobs')" $'1\nnagi_jobs{owner="mcos0"} 1'

# An error that is valid, uncorrected and enabled, in bank 1.
monitor 'mce 2 1 0xb200000000000000 0x5 0 0'
contains 'a machine check in a program is a panic that names it' "$(report_of_failure)" 'CPU 2: machine check, in a program'

boot
monitor 'info tlb' 3 >"$scratch/pages"
bottom=$(($(register 3 RSP) & ~0xfff)) depth=0
while grep -q "^$(printf %x $((bottom - 4096))):" "$scratch/pages"; do bottom=$((bottom - 4096)) depth=$((depth + 1)); done
check 'a stack of three pages has nothing mapped below it' test $depth -lt 3
debug 'thread 4' "set \$rsp = $(printf %#x $bottom)" >/dev/null
in_guest 'mcexec -c 1 true' >/dev/null
contains 'to run past it is a double fault, which is reported' "$(report_of_failure)" 'CPU 3: double fault'

# No emulator has the registers of frequency, so the other GS base stands in. EBX holds the parking page.
page=$(register 2 EBX) && settings=$((page + 0x340))
same 'a failed LWK leaves its cores parked' "$(is_parked 2 && is_parked 3 && echo yes)" yes
tell_guest 'sleep 2; mcreboot.sh -c 2-3 -m 64M'
said=$(debug "hbreak *$page" continue 'set $k_gs_base = 0x22223333' "set {long[5]}$settings = {1, 0xc0000102, 0xff000000ff00, 0x7a000000bc00, 0}" \
    "watch *(int *)$((page + 0x338))" continue "printf \"set %lx over %lx\\n\", \$k_gs_base, *(long *)$((settings + 32))" \
    "set *(long *)$settings = 0" delete 'hbreak *enter_kernel' continue \
    "hbreak *'nagi::take_boot_memory(unsigned long, unsigned int)'" continue delete \
    'monitor mce 2 1 0xb000000000000000 0x5 0 0' 'hbreak *early_machine_check' continue)
contains 'a core that starts sets the bits that it is given, and notes what it found' "$said" 'set 7a002222bc33 over 22223333'
handled=$(grep -c 'in early_machine_check' <<<"$said")
same 'and survives a machine check while the LWK sets itself up' "$handled $(in_guest 'ihkosctl 0 get status')" '1 RUNNING'

same 'after these the LWK boots and runs a job' "$(start_spinner)" 'LWK 2 [spin]'
# A halt runs the notifiers of a reboot, and leaves the machine to be looked at.
tell_guest 'busybox halt -f'
check "Linux's end parks the core that computes" within 60 is_parked 2
check 'and the one that is idle' within 60 is_parked 3
pull_plug
contains 'Linux logged no oops or warning' "$(tail -n 1 "$scratch/errors")" 'the guest stopped before the command ended'
done_testing
