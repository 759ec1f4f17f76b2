# shellcheck shell=bash disable=SC2034,SC2154
# An emulated Linux takes many seconds to boot. So each shape of guest boots once, is saved just
# before it mounts the host's files, and is resumed from there for every job.

snapshot=''
snapshots_kept=20

take_snapshot() {
    [[ ! -f $snapshot ]] || return 0
    local -x DRAFT=$snapshot.new
    local limit=$((timeout ? timeout : boot_limit))
    mkfifo "$job/monitor.in"
    : >"$job/monitor.out"
    boot_idle "$limit" -chardev "pipe,id=monitor,path=${job//,/,,}/monitor" -mon monitor "${give_way[@]}" ||
        guest_failed "the guest did not boot, or not within $limit s"
    check_console

    # Written under another name, so that an interrupted runner leaves no half of a snapshot.
    # shellcheck disable=SC2016
    printf '%s\n' 'migrate_set_parameter max-bandwidth 100G' 'migrate "exec:cat >\"$DRAFT\""' \
        'info migrate' quit >"$job/monitor.in"
    wait "$qemu_pid"
    qemu_pid=''
    grep -aq 'status: *completed' "$job/monitor.out" || guest_failed "QEMU could not save the guest in $cache"
    mv "$DRAFT" "$snapshot"
    find "$cache/vm" -name 'snapshot-*' ! -name '*.lock' -printf '%T@ %p\0' | sort -zrn |
        tail -zn +$((snapshots_kept + 1)) | cut -zd ' ' -f 2- | xargs -0r rm -f
}

prepare_snapshot() {
    # KVM boots fast enough, and a device that the caller adds may not survive being saved. A plugin
    # is no part of the guest's state.
    [[ $accelerator == tcg && ${qemu_extra[*]} =~ ^(-plugin [^ ]+)?$ ]] || return 0
    snapshot=$cache/vm/snapshot-$(echo "$host_id ${machine[*]}" | digest)
    with_lock "$snapshot.lock" take_snapshot
    touch -c "$snapshot"
    exec 7<"$snapshot"
    qemu_extra+=(-incoming fd:7)
}
