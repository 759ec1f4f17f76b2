#!/bin/bash
# Nothing can reset an arm64 core. One that fails at once turns itself off, and one that will not keeps its memory.
# arch: arm64
# shellcheck disable=SC2154
. "${0%/*}/../guest/admin.sh"

# boot_into BYTES: the image's first instruction is replaced.
boot_into() {
    local offset address entry
    read -r _ offset address _ < <(readelf -lW "$image" | grep -m 1 LOAD)
    entry=0x$(od -An -t x8 -j $((offset + 16)) -N 8 "$image" | tr -d ' ')
    cp "$image" /tmp/broken.img
    printf %b "$1" | dd of=/tmp/broken.img bs=1 seek=$((offset + entry - address)) conv=notrunc status=none
    outcome mcreboot.sh -c 2 -m 256M --image /tmp/broken.img
}
undefined='\x00\x00\x00\x00' branch_to_itself='\x00\x00\x00\x14'

contains 'a boot fails on an early exception' "$(boot_into $undefined)" 'hung while it started CPU 2'
matches "Linux's log has the syndrome and the place" "$(dmesg)" '*CPU 2 had an exception as it started: syndrome 0x2000000 at 0xffffffff8*'
mcstop+release.sh
check_untouched 'and the core comes back'

before=$(free_mib)
insmod "$module" && ihkconfig 0 reserve cpu 2
contains 'a boot fails on a core that spins with interrupts masked' "$(boot_into $branch_to_itself)" 'hung while it started CPU 2'
matches "Linux's log says what that costs" "$(dmesg)" '*CPU 2 does not stop*its memory stays out of use*'
refused 'CPU 2 has not stopped' mcreboot.sh -c 2 -m 64M
check 'another core boots' mcreboot.sh -c 3 -m 64M
same 'and runs a job' "$(mcexec "$programs/report-static")" 'LWK 3'
contains 'the release says that the core is lost' "$(outcome mcstop+release.sh)" 'CPU 2 is given back, but did not come online'
mcstop+release.sh
same 'Linux has the other CPUs' "$(online)" 0-1,3
check "and none of the stuck core's memory" test $((before - $(free_mib))) -ge 250
done_testing
