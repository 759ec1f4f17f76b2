# shellcheck shell=bash
# TAP output for test scripts. Source it, make checks, and end with done_testing.

tap_count=0 tap_failed=0

pass() { echo "ok $((++tap_count)) - $1"; }
skip() { echo "ok $((++tap_count)) - $1 # SKIP $2"; }

# fail NAME [DETAIL...]
fail() {
    echo "not ok $((++tap_count)) - $1"
    tap_failed=$((tap_failed + 1))
    if (($# > 1)); then printf '%s\n' "${@:2}" | sed 's/^/#   /'; fi
}

# check NAME COMMAND...: the command must succeed. Its output shows only if it does not.
check() {
    local output
    if output=$("${@:2}" 2>&1); then pass "$1"; else fail "$1" "status $? from: ${*:2}" "$output"; fi
}

# same NAME GOT WANTED
same() { if [[ $2 == "$3" ]]; then pass "$1"; else fail "$1" "got:    $2" "wanted: $3"; fi; }

# contains NAME TEXT PART
contains() { if [[ $2 == *"$3"* ]]; then pass "$1"; else fail "$1" "got:     $2" "lacking: $3"; fi; }

# take_over TITLE STATUS OUTPUT: makes the checks in a program's TAP this test's own.
take_over() {
    local line count=0 planned=none failed_before=$tap_failed
    while IFS= read -r line; do
        case $line in
        'ok '*' # SKIP the CPU '*) pass "$1: ${line#* - }" ;;
        'ok '*' # SKIP '*) fail "$1: ${line#* - }" 'a case may skip only for what the CPU lacks' ;;
        'ok '*) pass "$1: ${line#* - }" ;;
        'not ok '*) fail "$1: ${line#* - }" ;;
        1..*) planned=${line#1..} && continue ;;
        *) echo "# ${line#\# }" && continue ;;
        esac
        count=$((count + 1))
    done <<<"$3"
    if [[ $planned != "$count" ]] || ((count == 0 || $2 && tap_failed == failed_before)); then
        fail "$1: runs to its end" "status $2 after $count cases"
    fi
}

# relay TITLE COMMAND...: takes over the TAP that the command prints.
relay() {
    local output status=0
    output=$("${@:2}" 2>&1) || status=$?
    take_over "$1" $status "$output"
}

done_testing() {
    echo "1..$tap_count"
    exit $((tap_failed > 0))
}
