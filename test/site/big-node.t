#!/bin/bash
# Two sockets, each with two nodes of three cores of two threads. The second socket's APIC ids start at 16.
# Two devices have more interrupts than the first core of each node has vectors.
# arch: x86_64
# vm: --cpus 24 --numa 4 --qemu '-cpu Skylake-Server -smp sockets=2,cores=6,threads=2 -device virtio-serial-pci,max_ports=450,vectors=902 -device virtio-serial-pci,max_ports=450,vectors=902'
# kernels: 6.12
# timeout: 2400
. "${0%/*}/machine.sh"
. "${0%/*}/../guest/admin.sh"

same 'the APIC ids are sparse' "$(awk '$1 == "apicid" { print $3 }' /proc/cpuinfo | sed -n 12,13p | xargs)" '11 16'
check 'the devices have their interrupts' test "$(grep -c PCI-MSI /proc/interrupts)" -gt $((8 * 202))
matches 'Linux cannot do with one core on each node' "$(outcome mcreboot.sh -c 2-5,8-11,14-17,20-23 -m 256M@0)" '*too few interrupt vectors*status 1'
check_untouched 'and the attempt changes nothing'

check 'the default partition boots' mcreboot.sh
same 'Linux keeps two whole cores on each node' "$(online)" 0-3,6-9,12-15,18-21
same 'which serve their own node' "$(ihkosctl 0 get ikc_map)" 4,5:0+10,11:6+16,17:12+22,23:18
same 'a job gets the others' "$(mcexec "$programs/report-static")" 'LWK 4 5 10 11 16 17 22 23'
check_usual_cases
release_lwk
check_untouched 'Linux has everything back'
done_testing
