#!/bin/bash
# Each function that docs/tour.md names is in the file beside it.
# shellcheck source=../lib/tap.sh
. "${0%/*}/../lib/tap.sh"
cd "${0%/*}/../.." || exit

# shellcheck disable=SC2016
while read -r file function; do
    check "$file has $function" grep -qE "\b${function}[(:]" "$file"
done < <(sed -nE 's/^\| [0-9]+ \| `([^`]+)`, `(\w+)` .*/\1 \2/p' docs/tour.md)
same 'no step is left out' $tap_count "$(grep -cE '^\| [0-9]+ \|' docs/tour.md)"
done_testing
