#!/bin/bash
# gprof and gperftools give each function the share that they give it on Linux, within 5 points.
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2016,SC2317 # awk expands what is quoted.
# timeout: 900
. "${0%/*}/../guest/cases.sh"

cd "$(mktemp -d)" || exit

# Each takes a mode and a launcher, and prints lines of a function and its percentage.
by_gprof() {
    "${@:2}" "$programs/watched-gprof" "$1" && gprof -bp "$programs/watched-gprof" | awk '{ print $NF, $1 }'
}

by_gperftools() {
    "${@:2}" env LD_PRELOAD=libprofiler.so.0 CPUPROFILE=profile "$programs/watched" "$1" 2>/dev/null &&
        google-pprof --text "$programs/watched" profile 2>/dev/null |
        awk 'NF == 6 && !seen[$6]++ { print $6, $5 + 0 }'
}

runs=('gprof profile' 'gperftools profile' 'gperftools profile-threads')
for run in "${runs[@]}"; do "by_${run% *}" "${run#* }" taskset -c 2-3 >"$run on Linux"; done
boot_with 1G@0
for run in "${runs[@]}"; do
    "by_${run% *}" "${run#* }" mcexec >"$run"
    for name in hot warm cool; do
        read -r wanted got < <(awk -v name=$name '$1 == name { printf "%s ", $2 }' "$run on Linux" "$run")
        check "$run: $name has $got%, and $wanted% on Linux" \
            awk -v got="$got" -v wanted="$wanted" 'BEGIN { exit !(got > 0 && (got - wanted) ^ 2 <= 25) }'
    done
done

release_lwk
done_testing
