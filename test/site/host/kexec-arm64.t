#!/bin/bash
# The LWK's cores are off before kexec or kdump starts another kernel. Only then can that one start them.
# arch: arm64
# timeout: 600
# shellcheck disable=SC2016 # The guest expands what is quoted.
. "${0%/*}/../../lib/monitor.sh"

# The first kernel boots quietly.
cpus_of_next_kernel() { grep -aho 'Brought up .*CPUs\?' "$scratch"/nagi-vm.*/console; }

# check_next_kernel NAME KEXEC_OPTION COMMAND: under QEMU that kernel may die later, with or without Nagi.
# With 52 bits of address, as QEMU's `max` has them, Linux 6.12 itself oopses as it loads a kernel.
check_next_kernel() {
    start_guest '' --cpu-model neoverse-n1 --mem 1024 --append 'crashkernel=256M panic=0'
    same "$1: a kernel is loaded" "$(in_guest "kexec $2 \"\$NAGI_BUILD/linux/6.12/vmlinuz\" \
        --append 'console=ttyAMA0 rootwait root=/dev/none reset_devices' >/dev/null 2>&1; echo \$?")" 0
    boot
    same "$1: a job spins" "$(start_spinner)" 'LWK 2 [spin]'
    tell_guest "$3"
    same "$1: the next kernel starts all CPUs" "$(within 120 cpus_of_next_kernel)" 'Brought up 1 node, 4 CPUs'
    pull_plug
    rm -rf "$scratch"
}

check_next_kernel kexec --load 'kexec --exec'
check_next_kernel kdump --load-panic 'echo c >/proc/sysrq-trigger'
done_testing
