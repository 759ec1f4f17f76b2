#!/bin/bash
# A page that goes bad costs its job SIGBUS, and is never used again.
# vm: --mem 512
# shellcheck disable=SC2154,SC2317 # start_job sets the arrays.
. "${0%/*}/admin.sh"

poison=$programs/poison
tell_linux() { echo "$1" 2>/dev/null >/sys/devices/system/memory/hard_offline_page; }
retired_pages() { dmesg | sed -n 's/.*mcos0: the page at \(0x[0-9a-f]*\) has gone bad.*/\1/p'; }
in_partition() { for page; do "$poison" --role is_in_partition "$page"; done | sort -u; }
pool_has() { [[ $(add_up "$(ihkconfig 0 query mem)") == "$1" ]]; }

# Linux's flags 19 and 10 say that a page is bad, and that it is in a free list.
states_in_linux() {
    for page; do
        flags=0x$(od -An -tx8 -j $((page * 8 / page_size & ~7)) -N 8 /proc/kpageflags | tr -d ' ')
        echo "bad $((flags >> 19 & 1)), free $((flags >> 10 & 1))"
    done | sort -u
}

# An uncorrected error in a read of data, as a machine check logs it.
log_machine_check() (
    modprobe mce-inject && cd /sys/kernel/debug/mce-inject || exit
    echo sw >flags && echo 0xbc00080000000134 >status && echo 0x8c >misc && echo "$1" >addr && echo 1 >bank
)

mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
boot_with 64M@0
mcexec true
free_at_first=$(free_bytes)
run_cases poison

start_job reader mcexec "$poison" --role read_a_page
if [[ $HOSTTYPE == x86_64 ]]; then log_machine_check "${reader[3]}"; else tell_linux "${reader[3]}"; fi
end_job reader
same 'an error that Linux hears of, on x86 by the chain of machine checks, costs the job its page' $? 0

mapfile -t retired < <(retired_pages)
same "Linux's log names each page once" "${#retired[@]}" 12
matches 'a job takes all the memory that is left' "$(outcome mcexec "$programs/faults" --role flood_memory)" \
    '*out of memory*status 137'

# Each bad page also takes a page table at most, to keep it out of the LWK's direct map.
lost_pages=$(((free_at_first - $(free_bytes)) / page_size))
check 'which is all but those pages' test $lost_pages -ge 12 -a $lost_pages -le 24

far_page=$(mcexec --far-memory 16M "$poison" --role lose_far_page)
same 'a page of far memory is lost alone' $? 0

boot_with 64M@0
same 'the next boot has none of the bad pages' "$(in_partition "${retired[@]}")" no

start_job owner sh -c "exec mcexec $poison --role print_own_mailbox 2>/tmp/said"
tell_linux "${owner[3]}"
end_job owner
same "a bad page of a thread's record ends the jobs" "$? $(</tmp/said)" \
    "137 mcexec: killed, because memory that held the LWK's own data has gone bad: see Linux's log"
contains "and the LWK's log says why" "$(ihkosctl 0 kmsg)" "panic: memory that holds the LWK's own data has gone bad"

boot_with 64M@0
boot_record=$("$poison" --role print_boot_record)
tell_linux "$boot_record"
check 'a bad boot record fails the instance' eventually has_status PANIC

boot_with 64M@0
same 'the next boot has neither page' "$(in_partition "${owner[3]}" "$boot_record")" no
pooled=$("$poison" --role print_boot_record)
ihkosctl 0 shutdown
tell_linux "$pooled"
check 'a block of the pool that goes bad leaves it' eventually pool_has $((62 << 20))

check 'the module can be removed' mcstop+release.sh
same 'and Linux keeps all those pages out of use' \
    "$(states_in_linux "${retired[@]}" "$far_page" "${owner[3]}" "$boot_record" "$pooled")" 'bad 1, free 0'
done_testing
