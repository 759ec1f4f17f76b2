# shellcheck shell=bash disable=SC2034,SC2154
# The card: a second machine, which starts in the boot stub. The bridge runs it, and joins it to the guest.

bridge_pid=''

# link_options host|card MB: the memory of that side, and its device that shows the other's.
link_options() {
    local side=${job//,/,,}/$1
    link=(-object "memory-backend-file,id=ram,size=${2}M,share=on,mem-path=$side.ram" -machine memory-backend=ram
        -chardev "socket,id=bridge,path=$side.socket"
        -device "ivshmem-doorbell,chardev=bridge,vectors=$((card_cores + 1))")
    watch_atomics "$1"
}

start_card() {
    ((card_cores)) || return 0
    local stub=$build/test/card-stub link card
    [[ -r $stub ]] || die "$stub is missing: 'make' builds it"
    link_options card "$card_mem"
    card=(-machine 'q35,sata=off,smbus=off,vmport=off,smm=off' -nodefaults -no-user-config -display none
        -no-reboot -m "$card_mem" -smp "$((card_cores + 1)),sockets=1,threads=1" "${processor[@]}"
        -kernel "$stub" "${link[@]}")
    if gives_way "${card_extra[@]}"; then card+=("${give_way[@]}"); fi
    setpriv --pdeathsig KILL "$here/vm.d/bridge.py" "$job" "$mem" "$card_mem" "$card_cores" \
        qemu-system-x86_64 "${card[@]}" "${card_extra[@]}" </dev/null &>"$job/card.log" &
    bridge_pid=$!
    until [[ -e $job/card.ready ]]; do
        check_bridge
        nap
    done
    link_options host "$mem"
    qemu_extra+=("${link[@]}")
}

check_bridge() {
    if [[ $bridge_pid ]] && ! alive "$bridge_pid"; then
        cat "$job/card.log" >&2
        die "the card failed"
    fi
}

stop_card() { stop ${bridge_pid:+"$bridge_pid"}; }
