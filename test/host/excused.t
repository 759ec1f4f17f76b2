#!/bin/bash
# Few lines of the conformance lists may be excused, and none in secret.
. "${0%/*}/../lib/tap.sh"
cd "${0%/*}/../suites" || exit

rows() { grep -hv '^#' "$1" | tail -n +2; }

while IFS=$'\t' read -r list name reason; do
    check "$name is a line of $list" grep -qxF -- "$name" <(rows "$list.tsv" | cut -f 1)
    check "$name has a reason" test -n "$reason"
    check "the manual names $name" grep -qwF -- "$name" ../../docs/compatibility.md
done < <(rows excused.tsv)

lines=$({ rows kselftest.tsv && rows stress-ng.tsv; } | wc -l)
check 'at most 6% of the lines are excused' test $(($(rows excused.tsv | wc -l) * 100)) -le $((lines * 6))
done_testing
