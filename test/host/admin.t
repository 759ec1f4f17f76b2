#!/bin/bash
# What the commands of administration do without a driver. Only dry runs are made, on a made-up machine.
. "${0%/*}/../lib/tap.sh"

root=$(realpath "${0%/*}/../..")
export HWLOC_SYNTHETIC='package:1 numa:1 core:4 pu:2(indexes=0,4,1,5,2,6,3,7)'

outcome() {
    "$@" 2>&1
    echo "status $?"
}
dry_run() { outcome mcreboot.sh --dry-run "$@"; }

# refused MESSAGE COMMAND...
refused() {
    local said
    said=$(outcome "${@:2}")
    if [[ $said == *": error: "*"$1"*$'\nstatus 1' && $(wc -l <<<"$said") == 2 ]]; then
        pass "refused: ${*:2}"
    else
        fail "refused: ${*:2}" "$said"
    fi
}

# completions WORD...: what Bash offers for the last word.
completions() (
    . "$root/ihk/completion/admin"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    read -r _ _ function _ < <(complete -p "$1")
    "$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
)

for command in mcreboot.sh mcstop+release.sh ihkconfig ihkosctl mcstat; do
    contains "$command has a version" "$($command --version)" "$command (Nagi) 0."
    page=$(sed 's/\\-/-/g' "$root/docs/man/$command".[18]) missing=''
    for option in $($command --help | grep -o -- '--[a-z-]*'); do
        [[ $page == *"$option"* ]] || missing+=" $option"
    done
    same "its manual page has each option" "$missing" ''
done
same 'actions are completed' "$(completions ihkosctl 0 get st) $(completions mcreboot.sh --dr)" 'status --dry-run'

same 'whole cores are picked' "$(dry_run -m 8M)" $'mcreboot.sh -c 1,5,2,6,3,7 -m 8M@0\nstatus 0'
same 'lists need no quotes' "$(dry_run -c 1, 5 -m 4 MiB@0, 4m -Ohk 0 -f LOG_LOCAL6 -i -1)" \
    $'mcreboot.sh -c 1,5 -m 8M@0\nstatus 0'
contains 'split siblings get a warning' "$(dry_run -c 1-2,6 -m 8M --trust-users)" 'warning: Linux keeps the hyperthread siblings 5 '
same 'the script runs through sh too' "$(cd "$NAGI_BUILD/bin" && sh mcreboot.sh --dry-run -c 3,7 -m 4M)" \
    'mcreboot.sh -c 3,7 -m 4M@0'

refused "'3-' lacks an end" mcreboot.sh --dry-run -c 3-
refused 'must keep CPU 0' mcreboot.sh --dry-run -c 0,4
refused 'names CPU 2' mcreboot.sh --dry-run -c 1,5 -r 2:0
refused 'interrupts to CPU 5' mcreboot.sh --dry-run -c 1,5 -r 1:5
refused "no user 'no such'" mcreboot.sh --dry-run -o 'no such'
refused '-k 1 is not supported' mcreboot.sh --dry-run -k 1
refused 'the limit is 255' mcreboot.sh --dry-run -e "$(printf %0250d 0)"
refused 'expected: -z' mcreboot.sh --dry-run -z
refused "unknown action 'query cpus'" ihkconfig 0 query cpus
refused 'needs CPULIST' ihkconfig 0 reserve cpu
refused 'no device 1' ihkconfig 1 query cpu
refused 'no device 15' mcreboot.sh --dry-run --device 15
refused 'a card has no Linux' mcreboot.sh --check --device 1
refused "McKernel's action 'intr'" ihkosctl 0 intr 5
refused "instance's number" ihkosctl kmsg
refused 'above zero' mcstat 0
same 'mcstat repeats, with a line of JSON each time' \
    "$(mcstat --json 10ms 2 | python3 -c 'import json, sys; print([json.loads(line)["version"] for line in sys.stdin])')" \
    '[1, 1]'
done_testing
