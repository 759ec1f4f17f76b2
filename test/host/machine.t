#!/bin/bash
# The LWK's own code on the simulated machine, and how much of kernel/ that runs.
# timeout: 900
# shellcheck source=../lib/tap.sh
. "${0%/*}/../lib/tap.sh"

root=$(realpath "${0%/*}/../..")
objects=$NAGI_BUILD/test/machine/CMakeFiles/machine.dir
find "$objects" -name '*.gcda' -delete
relay machine "$NAGI_BUILD/test/machine/machine"

check 'the scenarios run 90% of the lines of kernel/' env -C "$NAGI_BUILD" \
    gcovr --root "$root" --filter "$root/kernel/" --fail-under-line 90 --output test/machine/coverage.txt "$objects"
sed -n 's/^TOTAL */# lines, run, share: /p' "$NAGI_BUILD/test/machine/coverage.txt"
done_testing
