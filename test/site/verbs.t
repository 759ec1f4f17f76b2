#!/bin/bash
# Unmodified libibverbs programs run over soft RoCE, on Linux and then on the LWK.
# timeout: 600
. "${0%/*}/../guest/cases.sh"
. "${0%/*}/../guest/devices/verbs.sh"

# pair PROGRAM...: runs the server and then the client, as an ordinary user, and prints what both print.
pair() {
    local side=("${first_user[@]}" ${LAUNCH:+"$LAUNCH" -n 2} "$@") server
    server=$(mktemp)
    "${side[@]}" >"$server" &
    await_server $! && "${side[@]}" 192.0.2.1 >"$server.client" && wait $! && cat "$server" "$server.client"
}

check_programs() {
    check_pingpong "$1, polling" "$(pair "${pingpong[@]}")"
    check_pingpong "$1, with events" "$(pair "${pingpong[@]}" --events)"
    check_write_bw "$1" "$(pair "${write_bw[@]}")"
    local before
    before=$(packets_received)
    check "$1: the MPI stencil is right" env MPIFLAGS="${mpi_over_verbs[*]}" "${0%/*}/../workloads/stencil"
    check "$1: its halos went through the device" test $(($(packets_received) - before)) -gt $((40 * 4 * 64))
}

stop_randomising
"${0%/*}/../guest/devices/soft-roce" || bail_out 'soft RoCE did not start'
chmod 666 /dev/infiniband/*
LAUNCH='' check_programs Linux
boot_lwk
check_programs LWK
release_lwk
done_testing
