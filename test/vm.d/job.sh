# shellcheck shell=bash disable=SC2154
# One command's run. Host and guest share the job's folder: the host writes `settings`, and the guest
# writes `stdout`, `stderr` and at last `status`. Input is a stream, so it takes a virtio port.

feeder_pid='' relay_pids=() terminal_mode='' timed_out=false

# Lines that Linux logs only when it has gone wrong. A program's own crash is not among them.
kernel_trouble='^\[[ 0-9.]+\] (WARNING: (CPU|possible|.*, CPU#)|(watchdog: )?BUG: |kernel BUG|Kernel panic|UBSAN: |'
kernel_trouble+='.*: [0-9a-f]{4,16} \[#[0-9]+\]|INFO: task .* blocked for|rcu: INFO: .* stall)'
# Linux warns as it boots there that the cache's lines are longer than it expects.
of_an_a64fx=' arch_setup_dma_ops+'

quoted() {
    local word
    for word; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}

# Tests also run as other users, who must reach Nagi even if it lies in a private home.
closed_folders() {
    local folder ancestors=()
    for folder in "$root" "$build" "$(realpath "$cache")"; do
        while [[ $folder ]]; do
            if [[ -d $folder ]]; then ancestors+=("$folder"); fi
            folder=${folder%/*}
        done
    done
    find "${ancestors[@]}" -maxdepth 0 ! -perm -o+x -print0
}

write_job() {
    local rows columns closed
    mapfile -d '' closed < <(closed_folders)
    if ((${#command[@]} == 0)) && [[ -t 0 ]]; then
        read -r rows columns < <(stty size)
        command=(script -qec "stty rows $rows cols $columns; exec bash" /dev/null)
        terminal_mode=$(stty -g)
    elif ((${#command[@]} == 0)); then
        command=(bash)
    fi
    {
        echo "rw=$(quoted "$rw")"
        echo "system=$(quoted "$system")"
        echo "modules=$(quoted "$linux/modules")"
        echo "open_folders() { chmod o+x $(quoted /dev "${closed[@]}"); }"
        echo "set -- $(quoted -C "$(pwd -P)" HOME=/root USER=root LOGNAME=root SHELL=/bin/bash LANG=C.UTF-8 \
            "TERM=${TERM:-dumb}" "NAGI_BUILD=$build" "XDG_CACHE_HOME=${cache%/*}" \
            "PATH=$build/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
            /bin/sh -c 'exec "$@"' vm "${command[@]}")"
    } >"$job/settings"
    touch "$job/stdout" "$job/stderr"
    mkfifo "$job/input" "$job/greeting"
}

# Input waits for the guest's greeting, so that a boot that is tried again has consumed none.
feed_input() {
    trap '' TTIN # In the background of a terminal there is no input, which is no reason to stop.
    read -r <"$job/greeting" || exit 0
    exec setpriv --pdeathsig KILL cat 2>/dev/null
}

run_guest() {
    local deadline=$((SECONDS + timeout))
    start_qemu stdio,signal=off "$job/input" "$job/greeting" "${qemu_extra[@]}"
    feed_input <&0 >"$job/input" &
    feeder_pid=$!
    tail -c +1 -f -s 0.05 --pid "$qemu_pid" "$job/stdout" &
    relay_pids=($!)
    tail -c +1 -f -s 0.05 --pid "$qemu_pid" "$job/stderr" >&2 &
    relay_pids+=($!)

    while alive "$qemu_pid" && [[ ! -s $job/status ]]; do
        if ((timeout && SECONDS > deadline)); then timed_out=true && break; fi
        # With nobody left to read the output, end as a program in a pipeline does.
        if ! alive "${relay_pids[0]}" && alive "$qemu_pid"; then exit 141; fi
        check_bridge
        nap
    done
    stop_qemu
    stop "$feeder_pid"
    wait "${relay_pids[@]}" || true
    feeder_pid='' relay_pids=()
}

run_job() {
    if gives_way "${qemu_extra[@]}"; then qemu_extra+=("${give_way[@]}"); fi
    if [[ $terminal_mode ]]; then stty raw -echo; fi
    for _ in 1 2 3 4; do
        run_guest
        if [[ $snapshot ]] || ! died_of_early_int3; then break; fi
    done
    restore_terminal
}

restore_terminal() { if [[ $terminal_mode ]]; then stty "$terminal_mode"; fi; }

guest_failed() {
    local first
    # An oops is longer than a screen, and its head says the most.
    first=$(grep -anE -m1 "$kernel_trouble" "$job/console" | cut -d: -f1) || true
    {
        if [[ $first ]]; then
            sed -n "$((first > 10 ? first - 10 : 1)),$((first + 90))p" "$job/console"
        else
            tail -n 40 "$job/console"
        fi
        cat "$job"/*.log
    } | tr -d '\r' >&2
    report_atomics
    die "$1"
}

check_console() {
    if grep -aE "$kernel_trouble" "$job/console" | grep -av "$of_an_a64fx" >/dev/null; then
        guest_failed "Linux logged an oops or a warning"
    fi
}

finish_job() {
    if $timed_out; then guest_failed "timed out after $timeout s"; fi
    check_console
    [[ -s $job/status ]] || guest_failed "the guest stopped before the command ended"
    check_atomics
    exit "$(<"$job/status")"
}

clean_up() {
    trap - ERR
    set +e
    stop_qemu
    stop_card
    stop ${feeder_pid:+"$feeder_pid"} "${relay_pids[@]}"
    restore_terminal
    if [[ ${NAGI_VM_CONSOLE:-} && -f $job/console ]]; then tr -d '\r' <"$job/console" >"$NAGI_VM_CONSOLE"; fi
    rm -rf "$job"
}
