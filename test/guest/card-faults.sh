# shellcheck shell=bash disable=SC2016,SC2154
# For the tests of what may befall a card, whose instance is 0. Source admin.sh first.

boot_card() { mcreboot.sh --device 1 "$@" >/dev/null || bail_out 'the card did not boot'; }

# befall die|vanish|freeze|thaw: see test/vm.
befall() {
    echo "$1" >/dev/.vm/job/card
    eventually test ! -e /dev/.vm/job/card || bail_out "the card does not $1"
}

# check_card_fails WHAT MESSAGE STATUS COMMAND...: the command must end a job on the card, which
# does what $busy_with says, or else waits.
check_card_fails() {
    local line='' began
    start_job victim "${first_user[@]}" sh -c 'exec mcexec sh -c "echo ready; $0" 2>&1' "${busy_with:-read -r line}"
    same "$1: a job runs on the card before" "${victim[3]}" ready
    began=${EPOCHREALTIME/./}
    { "${@:4}" && read -r -t 60 -u "${victim[2]}" line; } 2>/dev/null
    contains "$1: the job is told" "$line" "mcexec: killed, because $2"
    end_job victim
    same "$1: the job is killed" $? 137
    echo "# $1: it had ended after $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
    same "$1: the status says so" "$(ihkosctl 0 get status)" "$3"
}
