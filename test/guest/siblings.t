#!/bin/bash
# Where speculation leaks, the threads of a core are never split between an LWK and anyone else.
# arch: x86_64
# vm: --qemu '-cpu Skylake-Server -smp 4,cores=2,threads=2'
. "${0%/*}/admin.sh"

set_online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }
prepare() { ihkosctl "$1" assign cpu "$2" && ihkosctl "$1" assign mem 64M && ihkosctl "$1" load "$image"; }

refused 'siblings 3 *add them to -c, or boot with --trust-users' mcreboot.sh -c 2 -m 64M
check_untouched 'and nothing has changed'
matches 'users who trust each other get a warning' "$(outcome mcreboot.sh -c 2 -m 64M --trust-users)" \
    $'*warning: *siblings 3 *\nstatus 0'
same 'and their job' "$(mcexec nproc)" 1
ihkosctl 0 shutdown && ihkosctl 0 kargs hidos && ihkconfig 0 reserve mem 64M && prepare 0 2
refused "CPU 2 shares a core with Linux's CPU 3" ihkosctl 0 boot

set_online 3 0
check 'a sibling that is offline does no harm' ihkosctl 0 boot
set_online 3 1 2>/dev/null
same 'and stays so' "$? $(online)" '1 0-1'
ihkosctl 0 shutdown
check 'until the LWK has stopped' set_online 3 1

ihkconfig 0 reserve cpu 3 && prepare 0 2
check 'nor does one in the pool' ihkosctl 0 boot
refused 'CPU 3 stays offline while CPU 2' ihkconfig 0 release cpu 3
ihkconfig 0 create && prepare 1 3
refused 'CPU 3 shares a core with CPU 2 of instance 0' ihkosctl 1 boot
ihkosctl 1 kargs 'hidos trust_users'
refused 'CPU 3 shares a core with CPU 2 of instance 0' ihkosctl 1 boot

check 'a whole core boots' mcreboot.sh -c 2-3
same 'and runs a job' "$(mcexec nproc)" 2
mcstop+release.sh
check_untouched 'all goes back'
done_testing
