#!/bin/bash
# What a job reads about the machine must be what Linux said before it gave the cores away, and what it
# reads about itself must be true. The LWK gets CPUs with gaps, on two nodes.
# vm: --cpus 6 --numa 2
# shellcheck source-path=SCRIPTDIR
here=$(realpath "$(dirname "$0")")
# shellcheck source=../lib/launch.sh
. "$here/../lib/launch.sh"

stop_randomising
cpus=/sys/devices/system/cpu
cd "$(mktemp -d)" || exit
ln -s $cpus/cpu3/topology folder
ln -s folder/core_id file
ln -s /proc/cpuinfo info

# hwloc obeys the cpuset controller, from which Linux drops offline CPUs.
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup

declare -A surveys=(
    [lscpu]='lscpu | grep -v MHz; lscpu --all --parse=cpu,core,socket,node,cache,online'
    [hwloc]='hwloc-ls --disallowed --whole-io --physical | sed "s/([0-9]*MB.*)//"'
    [libnuma]='numactl --hardware | grep -v MB'
    [glibc]='getconf _NPROCESSORS_ONLN; getconf _NPROCESSORS_CONF; nproc --all'
    [cpuinfo]='grep -v MHz /proc/cpuinfo; grep -o "^cpu[0-9]*" /proc/stat'
    [contents]="grep -r . $cpus/cpu[01]/{topology,cache} $cpus/{online,offline,present} $cpus/../node/node*/cpu{list,map} | sort"
    [identity]="find $cpus/cpu[03]/ -name '*_el1' | sort | xargs grep . $cpus/possible"
    [listings]="find $cpus/cpu[03] -printf '%p %y %l\n' | sort; ls $cpus $cpus/cpu3/node1/ /sys/bus/cpu/devices/cpu3/"
    [devices]='cat /sys/bus/pci/devices/*/local_cpu{s,list}'
    [links]='cat file folder/core_cpus_list; grep -c ^processor info; realpath file; stat -Lc %F folder; test -r file'
    [relative]="cd $cpus/cpu3 && cd -P cache/index0 && pwd -P && cat level ../../online ../../node1/cpulist ../../../possible"
)
declare -A on_linux
for name in "${!surveys[@]}"; do
    on_linux[$name]=$(bash -ec "${surveys[$name]}") || fail "the survey of $name runs on Linux"
done

if [[ $LAUNCH ]]; then
    mcreboot.sh -c 1,3-4 -m 512M@0,256M@1 >&2 || { echo 'Bail out! the LWK did not boot' && exit 1; }
fi

# The LWK does not offer these.
[[ $HOSTTYPE != aarch64 || ! $LAUNCH ]] || on_linux[cpuinfo]=$(sed -E 's/ (sme|mte)\w*//g' <<<"${on_linux[cpuinfo]}")

for name in $(printf '%s\n' "${!surveys[@]}" | sort); do
    check "$name: as on Linux" diff <(echo "${on_linux[$name]}") <($LAUNCH bash -ec "${surveys[$name]}" 2>&1)
done

# The survey has had hwloc's plugins, whose libraries take an emulator seconds to load each time.
export HWLOC_PLUGINS_PATH=''
check_workload topo

facts=$($LAUNCH python3 -IS "$here/views.py" 2>&1)
same 'the process looks at itself to the end' $? 0
while IFS=$'\t' read -r name complaint; do
    same "$name" "$complaint" true
done <<<"$facts"

if [[ $LAUNCH ]]; then
    same 'hwloc allows the job its cores' "$(mcexec hwloc-calc --physical-output --intersect pu all 2>&1)" 1,3,4
    # shellcheck disable=SC2016 # It is awk's.
    read -r total node1 < <(mcexec awk '/MemTotal/ { printf "%d ", $(NF - 1) / 1024 }' /proc/meminfo $cpus/../node/node1/meminfo)
    check "memory is the partition's: $total MiB, $node1 on node 1" \
        test $((total > 700 && total <= 768 && node1 > 230 && node1 <= 256)) = 1
fi
same 'a limit on file size does no harm' "$($LAUNCH sh -c 'ulimit -f 0; grep -c "\[stack\]" /proc/self/maps')" 1

release_lwk
done_testing
