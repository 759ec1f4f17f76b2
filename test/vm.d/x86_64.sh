# shellcheck shell=bash disable=SC2034,SC2154
# The guest's hardware, as a PC.

qemu='qemu-system-x86_64'

check_board() {
    if [[ $el2 ]] || $acpi || ! $its; then die "--el2, --acpi and --no-its are for arm64: set NAGI_ARCH"; fi
}

# describe_board kvm|tcg: sets `board` and `processor` for QEMU, and `arguments` for Linux.
describe_board() {
    # vmgenid reseeds Linux's random numbers in each guest that is resumed from a snapshot.
    board=(-machine 'q35,sata=off,smbus=off,vmport=off' -device vmgenid)
    arguments='console=ttyS0 no_timer_check'
    if [[ $1 == kvm ]]; then
        processor=(-accel kvm -cpu "${cpu_model:-host,migratable=off}")
        return
    fi
    # The emulator's TSC is steady but cannot say so, and without it the vDSO has no clock.
    processor=(-accel tcg -cpu "${cpu_model:-max}")
    arguments+=' tsc=reliable'
    # With ERMS, Linux and the C library copy and clear by bytes, which it emulates one at a time.
    $faithful || processor+=(-global x86_64-cpu.erms=off)
    # QEMU 7.2's CMPXCHG16B can put a pointer into the flags, and Linux's slabs would use it all the time.
    $faithful || arguments+=' clearcpuid=cx16'
}
