#!/bin/bash
# A card's pool keeps its rules. Whatever befalls the card, its jobs end, Linux loses nothing, and it boots again.
# arch: x86_64
# shellcheck disable=SC2016,SC2154,SC2317
# vm: --card 2,256
# timeout: 600
. "${0%/*}/../guest/admin.sh"
. "${0%/*}/../guest/card-faults.sh"

parameter=/sys/module/nagi/parameters/fail_allocation
write() { echo "$2" >"$1"; }
stop_decoding() { printf '\0' | dd of="$slot/config" bs=1 seek=4 conv=notrunc status=none; }

insmod "$module"
slot=$(echo /sys/bus/pci/drivers/nagi/0000:*)
slot=/sys/bus/pci/devices/${slot##*/}
cpus_before=$(online)

refused 'the card has CPUs 0-1' ihkconfig 1 reserve cpu 2
refused 'a card has only node 0' ihkconfig 1 reserve mem 4M@1
refused 'of memory left, not 1024 MiB' ihkconfig 1 reserve mem 1G
same 'a refusal reserves nothing' "$(ihkconfig 1 query cpu)$(ihkconfig 1 query mem)" ''
ihkconfig 1 reserve cpu 0-1 && ihkconfig 1 reserve mem 64M
same 'the card has a pool of its own' "$(ihkconfig 1 query cpu) $(ihkconfig 1 query mem) $(ihkconfig 0 query cpu)" \
    "0-1 $((64 << 20))@0 "
same 'and Linux keeps its CPUs' "$(online)" "$cpus_before"
refused 'CPU 1 is reserved already' ihkconfig 1 reserve cpu 1
refused 'CPU 1 is not reserved' ihkconfig 0 release cpu 1
ihkconfig 1 create >/dev/null
refused 'a card can have one instance' ihkconfig 1 create
ihkosctl 0 assign cpu 1
refused 'CPU 1 is assigned to instance 0' ihkconfig 1 release cpu 1
refused 'the pool has 64 MiB' ihkosctl 0 assign mem 128M

boot_card -m 64M
contains 'the machine cannot sleep' "$(outcome write /sys/power/state freeze)" 'Device or resource busy'
contains 'the module cannot be removed' "$(outcome rmmod nagi)" 'in use'
mcreboot.sh --instance 1 -c 1 -m 32M --trust-users >&2
same "the host's CPU 1 and the card's are two" \
    "$(mcexec 1 "$programs/report-static"), $(mcexec 0 "$programs/report-static")" 'LWK 1, LWK 0 1'
start_job bystander mcexec 1 sh -c 'echo ready; cat'

check_card_fails hang 'the LWK hung' HUNGUP ihkosctl 0 inject hang 1
check 'a dump is written' ihkosctl 0 dump /tmp/dump
matches 'gdb shows each core of the card' \
    "$(gdb -nx -batch --readnever --data-directory=/tmp -ex 'thread apply all frame' "$image" /tmp/dump 2>&1)" \
    '*#0 *nagi::*#0 *nagi::*'
rm /tmp/dump

boot_card -m 64M
check_card_fails 'a frozen card' 'the card stopped answering' HUNGUP befall freeze
contains 'its log can still be read' "$(ihkosctl 0 kmsg)" 'using:'
boot_card -m 64M
check_card_fails 'a dead card' 'the card stopped answering' HUNGUP befall die
boot_card -m 64M
check_card_fails 'no decoding' 'the card vanished' HUNGUP stop_decoding

# The driver is then in the midst of reading the card.
for work in 'while :; do ls /usr/lib | wc >/dev/null; done' 'dd if=/dev/zero of=/dev/null bs=1M' \
    'dd if=/dev/zero of=/dev/null bs=1'; do
    for _ in 1 2; do
        boot_card -m 64M --trust-users
        busy_with=$work check_card_fails "vanishing under '$work'" 'the card vanished' HUNGUP befall vanish
    done
done

# A pipe keeps pages of a job that has ended, through a removal and the boots after it.
boot_card -m 64M
whole=$(free_bytes)
mkfifo /tmp/pipe
exec {pipe}<>/tmp/pipe
mcexec "$admin_programs/pin-pages" a 1 >&"$pipe"
check_card_fails removal 'the card was removed' INACTIVE write "$slot/remove" 1
check 'its file is gone' test ! -e /dev/mcd1
contains 'its log is kept' "$(ihkosctl 0 kmsg)" 'using:'
refused 'has been removed' ihkosctl 0 assign cpu 0
write /sys/bus/pci/rescan 1
boot_card -m 64M
check 'a boot leaves out the memory that is pinned' test "$(free_bytes)" -lt "$whole"
check 'a job uses the rest' eval 'mcexec "$admin_programs/pin-pages" b 48 | cat >/dev/null'
same 'the pinned pages keep their data' "$(timeout 20 head -c 32768 <&"$pipe" | tr -s a)" a
boot_card -m 64M
same 'and the next boot has them back' "$(free_bytes)" "$whole"

echo 'still here' >&"${bystander[1]}"
read -r -t 60 -u "${bystander[2]}" line
end_job bystander
same "a job on the host's LWK has lived through all that" "$line $?" 'still here 0'
mcstop+release.sh -R

# sweep WHAT STEP...: each allocation of the step fails in turn.
sweep() {
    local number=0 left=0
    while ((left == 0)); do
        echo $((++number)) >$parameter
        "${@:2}" &>/dev/null
        left=$(<$parameter)
    done
    echo 0 >$parameter
    check "$1 gets over the failure of each of its allocations" test $number -gt 1 -a -e /dev/mcd1
}
write "$slot/driver/unbind" "${slot##*/}"
sweep 'a probe' write /sys/bus/pci/drivers/nagi/bind "${slot##*/}"
sweep 'a reservation' ihkconfig 1 reserve mem 8M
same 'which leaves nothing behind' "$(ihkconfig 1 query mem)" "$((8 << 20))@0"

cycle() {
    boot_card -m 32M --trust-users
    mcexec true
    write "$slot/remove" 1
    write /sys/bus/pci/rescan 1
}
cycle
free_before=$(free_mib)
for _ in 1 2 3 4 5 6; do cycle; done
# One mapping of the card's memory takes 4 MiB.
has_its_memory() { (($(free_mib) > free_before - 12)); }
check 'Linux loses no memory over removals' eventually has_its_memory

boot_card -m 32M
check 'all can be stopped, and the module removed' mcstop+release.sh
check_untouched 'nothing is left behind'
done_testing
