#!/bin/bash
# The QEMU runner keeps its interface.
# arch: x86_64
# timeout: 900
. "${0%/*}/../lib/tap.sh"

vm=$(realpath "${0%/*}/../vm")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/a, b" "$scratch/shared"
cd "$scratch/a, b" || exit

# fails_with MESSAGE ARGUMENT...
fails_with() {
    local output
    output=$("$vm" "${@:2}" 2>&1 </dev/null)
    contains "125 and '$1'" "$output, status $?" "$1, status 125"
}

fails_with "unknown option '--cpu': see --help" --cpu 2 -- true
fails_with "unknown kernel '5.10': choose from 6.1 6.12 latest" --kernel 5.10 -- true
fails_with "--cpus takes a whole number from 1 to 255, not '0'" --cpus 0 -- true
fails_with "--mem takes a whole number from 256 to 1048576, not '3G'" --mem=3G -- true
fails_with '--timeout needs a value' --timeout
fails_with "--rw takes a directory, and 'absent' is none" --rw absent -- true
fails_with '--rw shares one directory, but was given twice' --rw . --rw .. -- true
fails_with 'too little for 8 nodes: each needs 64 MB' --mem 256 --numa 8 -- true
fails_with "--card takes CORES,MEM, such as 2,512 or 4,1G, not '2'" --card 2 -- true
fails_with "--card's CORES takes a whole number from 1 to 64, not '65'" --card 65,512M -- true
fails_with "--card's MEM, in MB, takes a whole number from 64 to 2048, not '3072'" --card 2,3G -- true
fails_with "--card's MEM takes a multiple of 2 MB, not 511" --card 2,511 -- true
fails_with '--card-qemu needs --card' --card-qemu -S -- true
fails_with 'the two machines have no clock in common' --card 2,512 --paced -- true
fails_with 'in the one file that the card sees' --card 2,512 --numa 2 -- true
fails_with "at most 65536 MB of the guest's memory, not --mem 70000" --card 2,512 --mem 70000 -- true
fails_with 'the card failed' --card 1,64 --card-qemu -no-such-option -- true
fails_with '--el2, --acpi and --no-its are for arm64: set NAGI_ARCH' --acpi -- true
NAGI_ARCH=arm64 fails_with "--el2 takes vhe or nvhe, not 'on'" --el2 on -- true
NAGI_ARCH=arm64 fails_with '--card is for x86_64: arm64 has no cards' --card 2,512 -- true
NAGI_ARCH=riscv64 fails_with 'x86_64 builds for x86_64 and arm64, and arm64 for itself' -- true
contains '--help lists the options' "$("$vm" --help)" '--append KERNEL_ARGS'

head -c 300000 /dev/urandom >input
# shellcheck disable=SC2016
words=('' "it's" $'two\nlines' '$HOME *' $'\xff' '--help')
# shellcheck disable=SC2016
"$vm" --rw ../shared -- sh -c 'cat; printf "%s\0" "$@" >&2; touch lost
    { id -u; pwd; echo "${PATH%%:*}"; hostname -i; modprobe loop && ls /dev/loop-control; } >../shared/kept
    sleep 1000 & exit 7' sh "${words[@]}" <input >output 2>errors
same "the status is the command's" $? 7
check 'input and output pass unchanged' cmp input output
check 'arguments and errors pass unchanged' cmp errors <(printf '%s\0' "${words[@]}")
check 'a write is thrown away' test ! -e lost
same 'the command runs as root, here, with our PATH, a host name and modules' "$(<../shared/kept)" \
    "$(printf '%s\n' 0 "$(pwd -P)" "$NAGI_BUILD/bin" 127.0.0.1 /dev/loop-control)"

same 'with no command, a shell reads the input' "$(echo 'nproc; uname -r | cut -d. -f1,2' | "$vm")" $'4\n6.12'
# shellcheck disable=SC2016
check 'Linux survives patching code that other CPUs run' "$vm" -- bash -c '
    for _ in 1 2 3; do while /dev/.vm/busybox usleep 100; do :; done &>/dev/null & done
    for turn in {1..400}; do echo $((turn % 2)) >/proc/sys/kernel/sched_schedstats; done' </dev/null
fails_with 'timed out after 2 s' --timeout 2 -- sleep 1000
fails_with 'Linux logged an oops or a warning' -- sh -c 'echo c >/proc/sysrq-trigger'
fails_with 'Linux logged an oops or a warning' -- sh -c 'echo "WARNING: CPU: 0 PID: 1 at a.c:1" >/dev/kmsg'
fails_with 'Linux logged an oops or a warning' -- sh -c 'echo "WARNING: a.c:1 at f+0x1/0x2, CPU#0: sh/1" >/dev/kmsg'
fails_with 'the guest stopped before the command ended' -- busybox poweroff -f

# The guest, the bridge and the card each name the job's folder and the card's link.
# shellcheck disable=SC2317
machines_come_to() {
    local end=$((SECONDS + 60))
    until (($(pgrep -cf "$scratch/nagi-vm.*ivshmem-doorbell") == $1)); do
        ((SECONDS < end)) && sleep 0.1 || return
    done
}
TMPDIR=$scratch "$vm" --card 1,64 --qemu -S -- true </dev/null &>/dev/null &
runner=$!
check 'a card is a second machine, and a bridge' machines_come_to 3
{ kill -KILL $runner && wait $runner; } 2>/dev/null
check 'which end with a runner that is killed' machines_come_to 0
done_testing
