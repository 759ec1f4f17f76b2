#!/bin/bash
# Programs cannot tell a card from Linux, but for what docs/card.md lists.
# arch: x86_64
# vm: --card 2,512
# timeout: 1800
. "${0%/*}/../guest/cases.sh"

# The first expects a private mapping to follow its file. The others need locks that inherit priority.
differing=(private_mapping_keeps_its_writes inheriting_mutex_excludes shared_inheriting_mutex_excludes
    timed_locks_give_up thread_dies_holding_a_robust_mutex process_is_killed_holding_an_inheriting_mutex
    priority_inheriting_futex_names_its_owner)

prepare_for_behaviour
mcreboot.sh --device 1 >&2 || bail_out 'the card did not boot'
mcexec true
free_at_first=$(free_bytes)
for group in "${behaviour_groups[@]}"; do
    mapfile -t cases < <("$programs/$group" --list | grep -vxF "$(printf '%s\n' "${differing[@]}")")
    run_cases "$group" "${cases[@]}"
done
compare_transcripts 1 60 apart
check 'all memory is free again' eventually has_free_bytes "$free_at_first"
release_lwk
done_testing
