#!/bin/bash
# Boot, run and release, again and again, lose nothing. The soak asks for more CYCLES, to see a smaller leak.
# shares: partitions
. "${0%/*}/admin.sh"

cycle() { mcreboot.sh -c 2-3 -m 32M@0 && mcexec "$programs/report-static" && mcstop+release.sh; }

irq=/proc/irq/$(awk -F '[ :]+' '/rtc0|uart-pl011/ { print $2; exit }' /proc/interrupts)/smp_affinity_list
echo 3 >"$irq"
# The first cycle fills the page cache.
same 'a cycle is silent but for the job' "$(outcome cycle)" $'LWK 2 3\nstatus 0'
before=$(free_mib) good=0 cycles=${CYCLES:-5}
for _ in $(seq "$cycles"); do
    [[ $(cycle) == 'LWK 2 3' && $(online) == 0-3 ]] && good=$((good + 1))
done
after=$(free_mib)
same "$cycles more run their job, and leave every CPU online" $good "$cycles"
echo "# free memory: $before MiB, then $after MiB"
check 'free memory is within 2% of where it began' test $((after * 100)) -ge $((before * 98))
same "an interrupt that Linux had to move is back" "$(<"$irq")" 3
check_untouched 'no setting is left changed'
done_testing
