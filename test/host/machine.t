#!/bin/bash
# The LWK's own code on the simulated machine, and how much of kernel/ that runs.
# arch: x86_64
# timeout: 900
# shellcheck source=../lib/tap.sh
. "${0%/*}/../lib/tap.sh"

root=$(realpath "${0%/*}/../..")
objects=$NAGI_BUILD/test/machine/CMakeFiles/machine.dir
find "$objects" -name '*.gcda' -delete
relay machine "$NAGI_BUILD/test/machine/machine"
relay card env NAGI_CARD=1 "$NAGI_BUILD/test/machine/machine" every_call_is_answered no_signal_is_lost \
    no_signal_from_a_sibling_is_lost_or_doubled a_kill_at_any_moment_leaves_nothing a_pinned_page_stays_the_parents \
    linux_never_reaches_what_is_unmapped no_write_to_a_file_is_lost_while_linux_moves_its_pages

check 'the scenarios run 90% of the lines of kernel/' env -C "$NAGI_BUILD" \
    gcovr --root "$root" --filter "$root/kernel/" --fail-under-line 90 --output test/machine/coverage.txt "$objects"
sed -n 's/^TOTAL */# lines, run, share: /p' "$NAGI_BUILD/test/machine/coverage.txt"
done_testing
