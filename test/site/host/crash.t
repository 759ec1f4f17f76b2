#!/bin/bash
# When Linux crashes, with kdump or without, the LWK's cores stop before anything else runs.
# arch: x86_64
# timeout: 600
# shellcheck disable=SC2016 # The guest expands what is quoted.
. "${0%/*}/../../lib/monitor.sh"

# kexec_file_load, for a crash and with no initramfs. That kernel finds no root, and waits.
load_crash_kernel() {
    in_guest 'perl -e "my \$line = qq(console=ttyS0 nr_cpus=1 rootwait root=/dev/none reset_devices\\0);
        syscall(320, 0, -1, length \$line, \$line, 6) == 0 or die \$!" <"$NAGI_BUILD/linux/6.12/vmlinuz"
        cat /sys/kernel/kexec_crash_loaded'
}

for kind in kdump panic; do
    start_guest '' --append 'crashkernel=256M panic=0'
    if [[ $kind == kdump ]]; then same 'a crash kernel is loaded' "$(load_crash_kernel)" 1; fi
    boot
    same "$kind: a job spins" "$(start_spinner)" 'LWK 2 [spin]'
    tell_guest 'taskset -c 1 sh -c "echo c >/proc/sysrq-trigger"'
    check "$kind: the core that computes is parked" within 60 is_parked 2
    check "$kind: and the one that is idle" within 60 is_parked 3
    if [[ $kind == kdump ]]; then within 120 console_has 'Waiting for root device'; fi
    check "$kind: they stay so" is_parked 2
    same "$kind: the crash kernel runs, if there is one" \
        "$(console_has 'Waiting for root device' && echo kdump || echo panic)" $kind
    pull_plug
    rm -rf "$scratch"
done
done_testing
