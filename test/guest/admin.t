#!/bin/bash
# The commands and the library that sites already use, and what they say to bad requests.
# vm: --numa 2
# shellcheck disable=SC2154
# shares: nodes
. "${0%/*}/admin.sh"

same 'with nothing loaded, a stop is silent' "$(outcome mcstop+release.sh)" 'status 0'
refused 'driver is not loaded' ihkosctl 0 kmsg
refused 'CPU 9 does not exist' mcreboot.sh -c 2,9 -m 32M
refused 'leave Linux with none' mcreboot.sh -c 0-3 -m 32M
refused 'memory available, not 102400 MiB' mcreboot.sh -c 2 -m 100G
refused 'no memory on node 5' mcreboot.sh -c 2 -m 32M@5
# Only the driver knows that this would leave Linux too little.
nearly_all=$(awk '/MemFree/ { print int($4 / 4096) * 4 - 64 }' /sys/devices/system/node/node1/meminfo)
refused 'node 1 can spare' mcreboot.sh -c 2 -m "32M@0,${nearly_all}M@1"
check_untouched 'bad requests change nothing'
matches 'a dry run leaves Linux a core on each node' "$(mcreboot.sh --dry-run)" \
    'mcreboot.sh -c 1,3 -m +([0-9])[MG]@0,+([0-9])[MG]@1 -r 1:0+3:2'

insmod "$module"
relay libihk "$admin_programs/check-libihk" "$image"

refused 'must keep CPU 0' ihkconfig 0 reserve cpu 3,0
same 'a size is rounded up, with a note' "$(outcome ihkconfig 0 reserve mem 30m@0, '32 MiB@1')" \
    $'ihkconfig: note: the memory on node 0 is rounded up to 32 MiB, a multiple of 4 MiB\nstatus 0'
ihkconfig 0 reserve cpu 2-3
same 'the pool has the CPUs, and Linux does not' "$(ihkconfig 0 query cpu) $(online)" '2-3 0-1'
by_hand() {
    ihkconfig 0 create && ihkosctl 0 assign cpu 3,2 && ihkosctl 0 assign mem "$(ihkconfig 0 query mem)" &&
        ihkosctl 0 set ikc_map 2-3:1 && ihkosctl 0 load "$image" && ihkosctl 0 kargs 'hidos turbo' && ihkosctl 0 boot
}
same 'a boot by hand is silent' "$(outcome by_hand)" 'status 0'
same 'the instance keeps the order of its CPUs' "$(ihkosctl 0 query cpu) $(ihkosctl 0 get ikc_map)" '3,2 3,2:1'
same 'the pool is empty' "$(outcome ihkconfig 0 query mem)" $'\nstatus 0'
matches 'both nodes have free memory' "$(ihkosctl 0 query_free_mem)" '+([0-9])@0,+([0-9])@1'
same 'anyone can run a job' "$("${first_user[@]}" mcexec nproc)" 2
matches 'the doorbell rings on the CPU that the map names' "$(grep mcos0 /proc/interrupts)" '*:+( )0+( )[1-9]*'
refused 'has booted' ihkosctl 0 assign cpu 1
refused 'takes the interrupts' ihkconfig 0 reserve cpu 1
log=$(ihkosctl 0 kmsg)
ihkosctl 0 shutdown
same 'a shutdown fills the pool' "$(ihkconfig 0 query cpu) $(add_up "$(ihkconfig 0 query mem)")" "2-3 $((64 << 20))"
matches 'the log outlasts it' "$(ihkosctl 0 kmsg)" '*CPU 3 started*CPU 2 started*'
same 'and is the same' "$(ihkosctl 0 kmsg)" "$log"

same 'mcreboot.sh uses what is reserved' "$(outcome mcreboot.sh -c 2 -m 32M -o 1001 -O)" 'status 0'
relay root "$admin_programs/check-requests"
relay owner "${first_user[@]}" "$admin_programs/check-requests"
refused CAP_SYS_ADMIN "${first_user[@]}" ihkconfig 0 reserve cpu 1
refused CAP_SYS_ADMIN setpriv --bounding-set -sys_admin mcstop+release.sh
refused 'Permission denied' "${other_user[@]}" ihkosctl 0 kmsg

same 'a second instance boots beside it' "$(mcreboot.sh --instance new -c 3 -m 32M@1 -r 3:1 -o 1002:1002)" 1
same 'each has its owner' "$(stat -c %u:%g:%a /dev/mcos[01])" $'1001:0:600\n1002:1002:660'
refused 'CPU 3 belongs to instance 1' mcreboot.sh --instance 0 -c 3 -m 32M
start_job guest "${other_user[@]}" mcexec 1 sh -c 'echo ready; read -r line; exit 7'
matches 'mcstat shows the job to anyone' "$("${first_user[@]}" mcstat | tr -s ' \n' ' ')" \
    "*linux - 0-1 - mcos0 RUNNING 2 1001 mcos1 RUNNING 3 1002:1002 *mcos1 1 32 MiB * ${guest[0]} 1002 mcos1 3 1 1 *"
contains 'and to Prometheus' "$(mcstat --prometheus)" 'nagi_jobs{owner="mcos1"} 1'
interrupts() { grep -o '"interrupts":[0-9]*' | tr -d '\n'; }
before=$(mcstat --json | interrupts)
same 'reading interrupts no core' "$(mcstat --json 100ms 4 | interrupts)" "$before$before$before$before"
refused "mcos1 is in use by pid ${guest[0]}" mcstop+release.sh
refused "mcos1 is in use by pid ${guest[0]}" mcreboot.sh -c 2 -m 32M
check 'one instance reboots while the other runs a job' mcreboot.sh --instance 0 -c 2 -m 32M
check 'and is released' mcstop+release.sh --instance 0
same 'which leaves the other' "$(online) $(ihkconfig 0 get os_instances)" '0-2 1'
end_job guest
same 'the job came to no harm' $? 7

mcstop+release.sh && mcreboot.sh -c 3,1 -m 32M >&2
same 'without a map each core rings its own node' "$(ihkosctl 0 get ikc_map)" 1:0+3:2

same 'a stop is silent' "$(outcome mcstop+release.sh)" 'status 0'
check_untouched 'and gives everything back'
done_testing
