#!/bin/bash
# The emulated card's driver takes only its own device, and the card stops its cores when the host's side goes.
# arch: x86_64
# timeout: 600
# shellcheck disable=SC2016,SC2317 # The guest expands what is quoted.
. "${0%/*}/../../lib/monitor.sh"

card=$(mktemp -d)
mkfifo "$card"/monitor.{in,out}
exec {card_reports}<>"$card/monitor.out"
start_guest '-object memory-backend-ram,id=other,size=64M -device ivshmem-plain,memdev=other' \
    --append panic=0 --card 2,256 --card-qemu "-qmp pipe:$card/monitor"
trap 'jobs -pr | xargs -r kill; wait; rm -rf "$scratch" "$card"' EXIT

# The monitor is a new one after each reset.
on_card() { scratch=$card reports=$card_reports "$@"; }

# The card's CPU 0 is the warden, and the stub lies at 1 MiB.
waits_in_stub() { [[ $(on_card monitor 'info registers' "$1") == *RIP=00000000001?????\ *HLT=1* ]]; }
are_stopped() { waits_in_stub 1 && waits_in_stub 2; }
both_run() { ! waits_in_stub 1 && ! waits_in_stub 2; }

boot_card() { in_guest 'mcreboot.sh --device 1 -m 64M' >&2; }
devices() { in_guest 'echo /dev/mcd*'; }
load_module() { in_guest 'insmod "$NAGI_BUILD/lib/nagi/$(uname -r)/nagi.ko"'; }

# It follows the magic number, at the start of struct nagi_stub.
change_build_id() {
    perl -e 'open F, "+<", shift or die; seek F, 0x1f1008, 0; read F, $_, 1; seek F, -1, 1; print F ~$_' \
        "$scratch"/nagi-vm.*/card.ram
}

change_build_id
load_module
same 'a stub of another build gives no device' "$(devices)" /dev/mcd0
contains 'and Linux logs why' "$(in_guest dmesg)" "the card's boot stub is from another build"
in_guest 'rmmod nagi'
change_build_id
load_module
same 'of two ivshmem devices, only the card is taken' \
    "$(devices), $(in_guest 'ls /sys/bus/pci/drivers/nagi | grep -c ^0000')" '/dev/mcd0 /dev/mcd1, 1'

for fault in die vanish; do
    in_guest "echo $fault >/dev/.vm/job/card; while [[ -e /dev/.vm/job/card ]]; do sleep 0.1; done"
    boot_card
    same "an idle card can $fault, and still be booted" "$(in_guest 'mcexec nproc; ihkosctl 0 shutdown')" 2
done

boot_card
on_card ask_qemu '{"execute": "qmp_capabilities"}'
contains 'a job spins' "$(start_spinner)" '[spin]'
sleep 12
check 'the cores go on for as long as the beats do' both_run
ask_qemu '{"execute": "stop"}'
sleep 5
check 'and through a short halt of the host' both_run
check 'a long one stops them' within 30 are_stopped
ask_qemu '{"execute": "cont"}'
contains 'the job then ends with the reason' "$(in_guest 'wait $spinner; cat /tmp/spinner')" 'the card stopped answering'

boot_card
contains 'the card boots again' "$(start_spinner)" '[spin]'
tell_guest 'echo c >/proc/sysrq-trigger'
check 'a crash of Linux stops its cores' within 60 are_stopped
pull_plug
done_testing
