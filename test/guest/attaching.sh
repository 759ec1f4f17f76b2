# shellcheck shell=bash disable=SC2034,SC2154 # start_job sets the array.
# For guest tests of attachments. The LWK has two cores: one for the attacher's job, and one for the owners'.
. "${BASH_SOURCE[0]%/*}/admin.sh"

# Put one of these before the program's arguments.
declare -A attaching_on=([Linux]="$programs/attaching" [LWK]="mcexec -n 2 $programs/attaching")

# serve_owners Linux|LWK
serve_owners() {
    NAGI_OWNERS=$(mktemp -u) && export NAGI_OWNERS
    # shellcheck disable=SC2086
    start_job server ${attaching_on[$1]} --role serve "$NAGI_OWNERS"
}

stop_serving() {
    kill "${server[0]}" 2>/dev/null
    end_job server
}

# run_in_all_pairings [CASE...]
run_in_all_pairings() {
    local owner attacher
    for owner in Linux LWK; do
        serve_owners $owner
        for attacher in Linux LWK; do
            # shellcheck disable=SC2086
            relay "$attacher attaches $owner" ${attaching_on[$attacher]} "$@"
        done
        stop_serving
    done
}
