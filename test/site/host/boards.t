#!/bin/bash
# Cores start and stop at each exception level, with either firmware, and on several processors.
# arch: arm64
# timeout: 1800
. "${0%/*}/../../lib/tap.sh"

# try_board LEVEL FIRMWARE OPTION...
try_board() {
    relay "${*:3}" env NAGI_VM_ACCEL=tcg "${0%/*}/../../vm" --mem 1024 --timeout 280 "${@:3}" -- \
        "${0%/*}/../board" "$1" "$2" </dev/null
}

try_board EL1 devicetree --cpu-model a64fx --no-its
try_board EL1 acpi --cpu-model neoverse-n1 --acpi --kernel 6.1
try_board EL2 acpi --el2 vhe --acpi
try_board EL2 devicetree --el2 nvhe --kernel latest
try_board EL2 devicetree --cpu-model cortex-a57 --el2 nvhe
done_testing
