#!/bin/bash
# The races between owners and attachers, many times over, on two cores of the LWK and two of Linux's.
# timeout: 1800
. "${0%/*}/../guest/attaching.sh"

boot_with 256M@0
mcexec true
free_at_first=$(free_bytes)
NAGI_ROUNDS=${NAGI_ROUNDS:-100} run_in_all_pairings an_attacher_never_reads_a_page_that_has_gone \
    two_processes_attach_each_other_while_both_change_their_mappings no_write_is_lost_or_leaks_while_the_owner_forks \
    either_side_may_be_killed_at_any_moment
check_all_is_back 'no memory is left in use' "$free_at_first"
echo 300000 >/proc/sys/vm/max_map_count
echo 1000000 >/proc/sys/fs/file-max
check 'the attachments to one owner have a limit' "$programs/attaching" --role exhaust_attachments
release_lwk
check_untouched 'nothing is left behind'
done_testing
