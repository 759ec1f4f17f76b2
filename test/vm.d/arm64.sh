# shellcheck shell=bash disable=SC2034,SC2154
# The guest's hardware, as QEMU's `virt` board with a GICv3.

qemu='qemu-system-aarch64'
firmware=/usr/share/qemu-efi-aarch64/QEMU_EFI.fd

check_board() {
    ((card_cores == 0)) || die "--card is for x86_64: arm64 has no cards"
    ! $acpi || [[ -r $firmware ]] || die "--acpi needs $firmware, of the package qemu-efi-aarch64"
}

# describe_board kvm|tcg: sets `board` and `processor` for QEMU, and `arguments` for Linux.
describe_board() {
    board=(-machine 'virt,gic-version=3')
    arguments='console=ttyAMA0'
    $its || board+=(-machine its=off)
    if $acpi; then board+=(-bios "$firmware"); fi
    if [[ $el2 ]]; then board+=(-machine virtualization=on); fi
    if [[ $el2 == nvhe ]]; then arguments+=' kvm-arm.mode=nvhe'; fi
    if [[ $1 == kvm ]]; then
        processor=(-accel kvm -cpu "${cpu_model:-host}")
    else
        # The architecture's own cipher for signing pointers would take most of the emulator's time.
        processor=(-accel tcg -cpu "${cpu_model:-max,pauth-impdef=on}")
    fi
}
