#!/bin/bash
# Programs get pages of 1 GiB, even if Linux had a file's pages in every GiB.
# Linux's own image cannot move, so nokaslr keeps it in low memory.
# vm: --mem 8192 --append nokaslr
. "${0%/*}/admin.sh"

# What Linux takes for itself later cannot move, and could land in any GiB. This leaves it 32 MiB of gaps in one place,
# each too small for the file.
set_room_aside() {
    mkdir /run/unmovable && mount -t ramfs unmovable /run/unmovable &&
        perl -e 'open $file[$_], ">", "/run/unmovable/$_" for 0, 1; syswrite $file[$_ % 2], "x" x 2**18 for 1 .. 256' &&
        rm /run/unmovable/0
}

# Fills most of the memory, and keeps 2 MiB of every 256.
scatter_a_file() {
    mount -t tmpfs -o huge=always,size=6G scattered /mnt && fallocate -l 5632M /mnt/file || return
    for offset in $(seq 0 256 5631); do
        fallocate --punch-hole -o $((offset + 2))M -l 254M /mnt/file &&
            echo "$offset" | dd of=/mnt/file bs=1M seek="$offset" conv=notrunc status=none || return
    done
}

read_the_file() {
    for offset in $(seq 0 256 5631); do dd if=/mnt/file bs=1M skip="$offset" count=8B status=none; done | tr -d '\0'
}

set_room_aside || bail_out 'no room could be set aside'
scatter_a_file || bail_out 'the file could not be made'

insmod "$module"
before=$(free_mib)
echo 100 >/sys/module/nagi/parameters/fail_allocation
refused 'it gave 1?? of 1024 MiB' ihkconfig 0 reserve mem 1G@0
check 'and Linux has all of that GiB back' test $((before - $(free_mib))) -lt 64

boot_with 3G@0
same "Linux's pages have moved out of the way" "$(read_the_file)" "$(seq 0 256 5631)"
mcexec true
free_at_first=$(free_bytes)
run_cases huge
check_all_is_back 'all memory is free again' "$free_at_first"
release_lwk
done_testing
