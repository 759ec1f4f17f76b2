#!/bin/bash
# Whatever the LWK or an administrator does, Linux stays up and no state needs a reboot.
# shellcheck disable=SC2016,SC2154
# shares: partitions
. "${0%/*}/admin.sh"

boot() { mcreboot.sh -c 2-3 -m 64M --trust-users "$@" >&2 || bail_out 'the LWK did not boot'; }
write() { echo "$2" >"$1"; }
start_sleeper() { start_job sleeper "${first_user[@]}" sh -c 'exec mcexec -n 2 sh -c "echo ready; read -r line" 2>&1'; }

# Its standard error is a full pipe, so it cannot be told anything.
start_deaf_job() {
    local full
    rm -f /tmp/full && mkfifo /tmp/full && exec {full}<>/tmp/full
    head -c $((16 * page_size)) /dev/zero >&"$full"
    start_job deaf "${other_user[@]}" mcexec -n 2 sh -c 'echo ready; read -r line' 2>&"$full"
    exec {full}<&-
}

# check_job_ends WHAT MESSAGE
check_job_ends() {
    local line=''
    read -r -t 60 -u "${sleeper[2]}" line
    contains "$1: the job is told" "$line" "$2"
    end_job sleeper 2>/dev/null
    same "$1: the job is killed" $? 137
}

# check_failure panic|hang STATUS MESSAGE
check_failure() {
    local began
    start_deaf_job
    start_sleeper
    ihkosctl 0 inject "$1" 3
    began=${EPOCHREALTIME/./}
    check_job_ends "$1" "$3"
    end_job deaf 2>/dev/null
    same "$1: so is one that cannot be told" $? 137
    echo "# $1: both had ended after $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
    same "$1: the status says so" "$(ihkosctl 0 get status)" "$2"
    matches "$1: root sees registers and names" "$(ihkosctl 0 kmsg)" '*CPU 3: *@(rip|pc ) ffffffff8*backtrace:*Core::*+0x*'
    matches "$1: a user sees no address" "$("${first_user[@]}" ihkosctl 0 kmsg)" '!(*ffff*)'
}

boot
check 'a reserved CPU cannot be brought online' eval '! write /sys/devices/system/cpu/cpu2/online 1'
contains 'the machine cannot sleep' "$(outcome write /sys/power/state freeze)" 'Device or resource busy'
contains 'the module cannot be removed' "$(outcome rmmod nagi)" 'in use'
check_failure panic PANIC 'the LWK panicked'
check 'a dump is written' ihkosctl 0 dump /tmp/dump
refused 'File exists' ihkosctl 0 dump -d 0 /tmp/dump
same 'only root can read it' "$(stat -c %a /tmp/dump)" 600
# Under emulation, gdb would take many seconds to read the debugging information and its own scripts.
matches 'gdb shows each core, with names and its stack' \
    "$(gdb -nx -batch --readnever --data-directory=/tmp -ex 'thread apply all frame' -ex 'x/gx $sp' "$image" /tmp/dump 2>&1)" \
    $'*(LWP 3)*#0 *nagi::*(LWP 2)*#0 *nagi::*\n0xffff*:\t0x*'
boot -r 2-3:1
contains 'a CPU that serves the LWK stays online' "$(outcome write /sys/devices/system/cpu/cpu1/online 0)" busy
check_failure hang HUNGUP 'the LWK hung'

boot
start_sleeper
exec {held}</dev/mcos0
sleep 100 &
disown
exec {held}<&-
check 'a stop with -k overrides a job and a holder' mcstop+release.sh -k -R 2>/dev/null
check_job_ends stop 'the LWK was shut down'

# A pipe keeps pages of a job that has ended. The next LWK, and then Linux, must leave them alone.
boot
mkfifo /tmp/pipe
exec {pipe}<>/tmp/pipe
mcexec "$admin_programs/pin-pages" a 1 >&"$pipe"
boot
same 'a reboot replaces memory that is pinned' "$(add_up "$(ihkosctl 0 query mem)")" $((64 << 20))
mcexec "$admin_programs/pin-pages" b 48 >&"$pipe"
check 'a release does not wait for pinned memory' mcstop+release.sh
"$admin_programs/pin-pages" c 128 | cat >/dev/null
same 'the pinned pages keep their data' "$(timeout 20 head -c $((16 * page_size)) <&"$pipe" | tr -s ab)" ab

mcreboot.sh -c 2 -m 32M &
mcreboot.sh -c 2-3 -m 32M
second=$?
wait $!
same 'two administrators at once both succeed' "$? $second" '0 0'
check 'and one of them wins' mcexec true
mcstop+release.sh -R

has_begun() { (($(free_mib) < before - 32)); }
held_mib() { mcstat --prometheus | awk '/^nagi_memory_bytes/ && !/linux/ { sum += $2 } END { print sum / 2 ^ 20 }'; }
for command in 'mcreboot.sh -c 2-3 -m 2G' 'ihkconfig 0 reserve mem 2G'; do
    before=$(free_mib)
    $command 2>/dev/null &
    eventually has_begun || bail_out "'$command' took no memory"
    { kill -KILL $! && wait $!; } 2>/dev/null
    flock /run/nagi/admin.lock true
    matches "killed half way, '$command' is undone or completed" "$(held_mib)" '@(0|2048)'
    mcstop+release.sh -R
    check 'and loses no memory' eval '! has_begun'
done
check 'an idle module can be removed' rmmod nagi
check_untouched 'nothing is left behind'
done_testing
