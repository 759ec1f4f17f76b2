#!/bin/bash
# What Nagi does to a real node around a partition: governors, microcode, lockdown, and its own check.
# shellcheck disable=SC2317
. "${0%/*}/admin.sh"

# An emulator has neither frequency drivers nor late microcode, so a copy of the folder stands in.
cpus=/sys/devices/system/cpu copy=/tmp/cpus
cp -r $cpus $copy 2>/dev/null
mkdir -p $copy/microcode $copy/cpu{1,2,3}/cpufreq
install -m 200 /dev/null $copy/microcode/reload
for cpu in 1 2 3; do
    echo powersave >$copy/cpu$cpu/cpufreq/scaling_governor
    echo power >$copy/cpu$cpu/cpufreq/energy_performance_preference
done
with_copy() { unshare -m sh -c "mount --bind $copy $cpus && exec \"\$@\"" - "$@"; }
settings() { echo "$(cut -c-9 $copy/cpu{1,2,3}/cpufreq/scaling_governor | xargs) $(stat -c %a $copy/microcode/reload)"; }

insmod "$module"
with_copy ihkconfig 0 reserve cpu 2-3
same 'reserved CPUs are taken under the performance governor, and microcode is held off' "$(settings)" \
    'powersave performan performan 0'
with_copy ihkconfig 0 reserve cpu 1,2 2>/dev/null
same 'a request that fails changes no governor' "$(settings)" 'powersave performan performan 0'
echo performance >$copy/cpu3/cpufreq/energy_performance_preference # As a driver does.
with_copy ihkconfig 0 release cpu 3
same 'each gets its own back at its release' "$(settings) $(cut -c-5 $copy/cpu3/cpufreq/energy*)" 'powersave performan powersave 0 power'
with_copy mcstop+release.sh
same 'and the last allows microcode again' "$(settings)" 'powersave powersave powersave 200'
chmod 0 $cpus/cpu1/online
matches "sysfs's modes bind root" "$(outcome tee $cpus/cpu1/online <<<1)" '*Permission denied*'
chmod 644 $cpus/cpu1/online

report=$(outcome mcreboot.sh --check)
for subject in Boot 'Direct I/O' Failure Release Speed Timer; do
    matches "the check tries: $subject" "$report" "*"$'\n'"@(ok|note) +( )$subject *"
done
matches 'it has both logs, and finds nothing wrong' "$report" $'*is running: 1 cores*the LWK hung on CPU 3\nstatus 0'
check_untouched 'it leaves nothing behind'

mcreboot.sh -c 2 -m 64M
start_job neighbour mcexec sh -c 'echo started; read -r line; true'
echo hpet >/tmp/clock
report=$(outcome unshare -m sh -c 'mount --bind /tmp/clock /sys/devices/system/clocksource/*0/current_clocksource &&
    mcreboot.sh --check')
matches 'what is wrong gets a cure, and fails the check' "$report" \
    $'*\nWRONG +( )Clock *hpet*\n+( )cure *@(tsc|clocksource)=*ok +( )Failure*error: 1 of the checks found something wrong*status 1'
end_job neighbour
same 'a job beside it is left alone' "$? $(online)" '0 0-1,3'

cp "$image" /tmp/other.img
offset=$(grep -abo 'the administrator asked for it' /tmp/other.img | head -n 1)
printf T | dd of=/tmp/other.img bs=1 seek="${offset%%:*}" conv=notrunc status=none
check 'any image boots without lockdown' mcreboot.sh -c 2 --image /tmp/other.img
ihkosctl 0 shutdown && ihkosctl 0 assign cpu 2 && ihkosctl 0 assign mem all && ihkosctl 0 load /tmp/other.img
mount -t securityfs securityfs /sys/kernel/security && echo integrity >/sys/kernel/security/lockdown
refused 'locked down' ihkosctl 0 boot
refused 'locked down' ihkosctl 0 load /tmp/other.img
check "under lockdown the module's own image boots" mcreboot.sh -c 2
same 'and runs a job' "$(mcexec nproc)" 1
done_testing
