#!/bin/bash
# KVM, inside a guest of QEMU 10, has what the emulator lacks: x2APIC and the TSC deadline timer.
# arch: x86_64
# timeout: 5400
set -euo pipefail
. "${0%/*}/../trixie/trees.sh"

fetch_emulators
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
ln -s "$emulators/usr/bin/qemu-system-x86_64" "$tools"

# Each exit from the inner guest empties the emulator's TLB, so this needs a host with nothing else to do.
# Four levels of tables shorten the nested walks.
linux='init_on_alloc=0 no5lvl mitigations=off'
PATH=$tools:$PATH NAGI_VM_ACCEL=tcg "$root/test/vm" --cpus 3 --append "$linux" -- \
    sh -c 'modprobe kvm halt_poll_ns=0 && modprobe kvm_amd && exec "$@"' - \
    env NAGI_VM_ACCEL=kvm "$root/test/vm" --cpus 3 --mem 1024 --append "$linux" -- "$root/test/site/nested-cases"
