#!/bin/bash
# A card with more CPUs than its host, which has two nodes: each step by hand, what programs see, and a dump.
# arch: x86_64
# vm: --cpus 2 --append numa=fake=2 --card 5,512
# timeout: 600
# shellcheck disable=SC2016,SC2154
. "${0%/*}/../guest/admin.sh"

export HWLOC_PLUGINS_PATH=''
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup

refused 'no device 2' mcreboot.sh --device 2
check_untouched 'a card that is not there leaves nothing behind'

insmod "$module"
same 'libihk takes the device as its first argument' "$(python3 -IS -c '
import ctypes, sys
ihk, cpus = ctypes.CDLL(sys.argv[1]), (ctypes.c_int * 2)(0, 4)
print(ihk.ihk_reserve_cpu(1, cpus, 2), ihk.ihk_get_num_reserved_cpus(1), ihk.ihk_get_num_reserved_cpus(0),
      ihk.ihk_create_os(1), ihk.ihk_get_num_os_instances(0), ihk.ihk_destroy_os(0, 0), ihk.ihk_destroy_os(1, 0),
      ihk.ihk_release_cpu(1, cpus, 2), ihk.ihk_create_os(2))' "$NAGI_BUILD/lib/libihk.so" 2>&1)" '0 2 0 0 0 -22 0 0 -2'

by_hand() {
    ihkconfig 1 reserve cpu 0-4 && ihkconfig 1 reserve mem 256M && ihkconfig 1 create &&
        ihkosctl 0 assign cpu all && ihkosctl 0 release cpu 0,3 && ihkosctl 0 assign mem all &&
        ihkosctl 0 load "$image" && ihkosctl 0 kargs hidos && ihkosctl 0 boot
}
check 'the card boots step by step' by_hand
same 'the rest is in its pool, and none in the host'\''s' "$(ihkconfig 1 query cpu)/$(ihkconfig 0 query cpu)" 0,3/
same 'a job is in a cpuset of the whole card' \
    "$(mcexec sh -c 'nproc; nproc --all; hwloc-calc --physical-output --intersect pu all' 2>&1 | xargs)" '3 5 1,2,4'

matches 'by default all of it is taken' "$(mcreboot.sh --device 1 -r 0-4:1)" $'mcreboot.sh --device 1 -c 0-4 -m all@0 -r 0,1,2,3,4:1\n0'
same 'glibc counts its CPUs' "$(mcexec sh -c 'nproc; getconf _NPROCESSORS_ONLN; getconf _NPROCESSORS_CONF' | xargs)" '5 5 5'
same 'so does lscpu' "$(mcexec lscpu --parse=cpu,core,socket,node 2>&1 | grep -v '^#' | xargs)" \
    '0,0,0,0 1,1,0,0 2,2,0,0 3,3,0,0 4,4,0,0'
matches 'hwloc finds one node, five cores and their caches' \
    "$(mcexec hwloc-ls --no-io --filter Misc:none --of synthetic 2>&1)" 'Package:1 \[NUMANode*L2Cache:5*Core:1 PU:1'
matches 'libnuma agrees' "$(mcexec numactl --hardware 2>&1)" $'available: 1 nodes (0)\nnode 0 cpus: 0 1 2 3 4\nnode 0 size: [3-5]?? MB*'
contains 'OpenMP has a place for each core' \
    "$(OMP_PLACES=cores OMP_DISPLAY_ENV=true mcexec "$NAGI_BUILD/test/workloads/omp-gcc" 2>&1)" "'{0},{1},{2},{3},{4}'"
same 'the status has room for all the CPUs' "$(mcexec grep -E '^(Cpus|Mems)_allowed(_list)?:.{1,5}$' /proc/self/status | xargs)" \
    'Cpus_allowed: 1f Cpus_allowed_list: 0-4 Mems_allowed_list: 0'
same 'no device lies on a node of the host'\''s' "$(mcexec sh -c 'cat /sys/bus/pci/devices/*/numa_node' | sort -u)" -1
same 'a policy of Linux'\''s is not taken for the card'\''s' \
    "$(numactl --interleave all mcexec numactl --show 2>&1 | grep '^policy')" 'policy: default'

# A card's host can have only made-up nodes, each of which lists all the CPUs.
for node in 0 1; do
    echo $node >/tmp/cpus$node && mount --bind /tmp/cpus$node /sys/devices/system/node/node$node/cpulist
done
start_job job mcexec numactl --membind 0 sh -c 'echo $(grep -o " N[0-9]*=" /proc/$$/numa_maps | sort -u); read -r line'
same 'all of a program'\''s memory is on node 0' "${job[3]}" N0=
same 'but Linux has not been bound to its own node 0' "$(cut -d ' ' -f 2 "/proc/${job[0]}/numa_maps" | sort -u)" local
contains 'the proxy stays near the CPU that serves the card' "$(taskset -cp "${job[0]}")" 'list: 1'
taskset -cp 0 "${job[0]}" >/dev/null
sleep 1
matches 'taskset from outside moves only the proxy' "$(mcstat -p "${job[0]}" -f threads)" '* 0-4'
end_job job
umount /sys/devices/system/node/node?/cpulist

mkfifo /tmp/pipe && exec {pipe}<>/tmp/pipe
mcexec "$admin_programs/pin-pages" a 1 >&"$pipe"
check 'a page that a pipe still holds does not keep all the rest from booting' mcreboot.sh --device 1
exec {pipe}<&-

mcreboot.sh --device 1 -c 4,0 -m 64M >/dev/null
ihkosctl 0 inject panic 0
eventually has_status PANIC
matches 'the log has the crash' "$(ihkosctl 0 kmsg)" '*CPU 0: *rip ffffffff8*backtrace:*'
check 'a dump is written' ihkosctl 0 dump /tmp/dump
matches 'gdb shows each core, with names and its stack' \
    "$(gdb -nx -batch --readnever --data-directory=/tmp -ex 'thread apply all frame' -ex 'x/gx $sp' "$image" /tmp/dump 2>&1)" \
    $'*(LWP 1024)*#0 *nagi::*(LWP 4)*#0 *nagi::*\n0xffff*:\t0x*'

printf 'version = 1\ndevice = 1\ncpus = 1-2\n' >/tmp/nagi.conf
check 'mcautoboot boots it again' mcautoboot --config /tmp/nagi.conf
same 'with the CPUs of the file' "$(mcexec "$programs/report-static")" 'LWK 1 2'
check 'it is released' mcstop+release.sh --device 1
check_untouched 'nothing is left of it'

mcreboot.sh --device 1 >/dev/null
bus=$(mcstat | grep -oE '[0-9a-f]{4}:[0-9a-f:.]+')
echo 1 >"/sys/bus/pci/devices/$bus/remove"
matches 'the instance of a card that was removed is still shown' "$(mcstat)" '*mcos0 +( )INACTIVE *'
check 'and is stopped with the rest' mcstop+release.sh
check_untouched 'nothing is left of that either'
done_testing
