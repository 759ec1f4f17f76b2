#!/bin/bash
# A card uses the host's adapter, which is soft RoCE: through libibverbs, and through LLC with ranks on both sides.
# arch: x86_64
# vm: --cpus 2 --card 2,1024
# timeout: 1500
. "${0%/*}/../guest/cases.sh"
. "${0%/*}/../guest/devices/verbs.sh"

# pair SIDE PROGRAM...: that side serves, and the other is its client. Prints what both print.
pair() {
    local server=(mcexec) client=() output
    [[ $1 == card ]] || server=() client=(mcexec)
    output=$(mktemp)
    "${first_user[@]}" "${server[@]}" "${@:2}" &>"$output" &
    await_server $! && "${first_user[@]}" "${client[@]}" "${@:2}" 192.0.2.1 &>"$output.client"
    wait $!
    cat "$output" "$output.client"
}

check_programs() {
    local atomic_bw=(ib_atomic_bw --ib-dev rxe0 --gid-index 1 --iters 50 --CPU-freq --output bandwidth) outcome
    check_pingpong polling "$(pair card "${pingpong[@]}")"
    check_pingpong 'with events' "$(pair card "${pingpong[@]}" --events)"
    check_write_bw 'to the card' "$(pair card "${write_bw[@]}")"
    check_write_bw 'from the card' "$(pair host "${write_bw[@]}")"

    outcome=$(pair card "${atomic_bw[@]}")
    contains "an atomic operation on the card's memory fails" "$outcome" 'Failed status 10'
    contains 'and mcexec says why' "$outcome" 'because no atomic operation crosses PCIe'
    matches "a card's atomic operations on the host's memory work" "$(pair host "${atomic_bw[@]}" | tail -1)" '*([0-9 .])'
    install -m 666 <(head -c 64K /dev/zero) /dev/shm/words
    matches "so do those on a shared mapping of the card's" "$(pair card "${atomic_bw[@]}" --mmap=/dev/shm/words | grep -ci 'refused\|fail')" 0
}

# on_card TITLE [CASE...]
on_card() { relay "card, $1" "${first_user[@]}" mcexec "$programs/llc" "${@:2}"; }

# across TITLE CARDS_SIDE CASE...: the card has the even ranks, or with 2 the odd ones.
across() {
    local -x LLC_TEST_BOARDS
    local output
    LLC_TEST_BOARDS=$("${first_user[@]}" mktemp -d -p /dev/shm) output=$(mktemp)
    LLC_TEST_SIDE=$((3 - $2)) "${first_user[@]}" "$programs/llc" "${@:3}" &>"$output" &
    relay "card to host, $1" env LLC_TEST_SIDE="$2" "${first_user[@]}" mcexec "$programs/llc" "${@:3}"
    wait $!
    take_over "host to card, $1" $? "$(<"$output")"
}

cases_like() { "$programs/llc" --list | grep -E "$1"; }
mapfile -t each_way < <(cases_like 'all_sizes|puts_and_gets|pattern_repeats|atomics_lose')
mapfile -t of_buffer < <(cases_like 'hosts_buffer|not_fit|dead_key')
mapfile -t hard < <(cases_like 'killed_peer|middle_of_a_put|random_mix|threads_share|same_address')

stop_randomising
mcreboot.sh --device 1 >&2 || bail_out 'the card did not boot'
ulimit -l unlimited
export NAGI_ROUNDS=2 LLC_TIMEOUT=15
on_card 'within the node'
across 'within the node' 1 "${each_way[@]}"
across 'within the node, reversed' 2 "${each_way[@]}"

"${0%/*}/../guest/devices/soft-roce" || bail_out 'soft RoCE did not start'
chmod 666 /dev/infiniband/*
check_programs

export LLC_NETWORK=always
LLC_HOST_BUFFER=always on_card 'through the buffer' "${each_way[@]}" "${of_buffer[@]}" "${hard[@]}"
LLC_HOST_BUFFER=never on_card directly "${each_way[@]}"
LLC_HOST_BUFFER=always across 'through the buffer' 1 "${each_way[@]}" "${of_buffer[@]}"
LLC_HOST_BUFFER=never across directly 2 "${each_way[@]}"
release_lwk
done_testing
