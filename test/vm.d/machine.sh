# shellcheck shell=bash disable=SC2034,SC2154
# The virtual machine: its kernel, initramfs, accelerator and devices. None of it depends on the
# command, so that one snapshot serves all.

qemu_pid='' give_way=()
boot_limit=300
ready_mark='nagi-vm: ready'

digest() { sha256sum | cut -c1-16; }

find_linux() {
    linux=$build/linux/$kernel
    if [[ ! -r $linux/release ]]; then
        # The build folder may be another user's.
        NAGI_BUILD=$job "$root/scripts/fetch-linux" "$kernel" </dev/null >&2
        linux=$job/linux/$kernel
    fi
    linux=$(realpath "$linux")
    release=$(<"$linux/release")
}

# make_initramfs MODULES SCRIPT...
make_initramfs() {
    [[ ! -f $initramfs ]] || return 0
    local tree=$job/initramfs module number=10
    mkdir -p "$tree"/{bin,dev,modules,proc,sys}
    install "$system/bin/busybox" "$tree/bin/busybox"
    install "${@:2}" "$tree"
    # shellcheck disable=SC2086
    modprobe -C /dev/null -d "$linux" -S "$release" --show-depends -a $1 >"$job/modules"
    while read -r module; do
        xz -dcf "$module" >"$tree/modules/$number.ko"
        number=$((number + 1))
    done < <(awk '$1 == "insmod" && !seen[$2]++ { print $2 }' "$job/modules")
    (cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$initramfs.new"
    mv "$initramfs.new" "$initramfs"
}

# Nodes beyond the number of CPUs have memory alone.
add_numa_nodes() {
    local node cpu size list busy=$((numa < cpus ? numa : cpus))
    for ((node = 0; node < numa; node++)); do
        size=$((mem * (node + 1) / numa - mem * node / numa)) list=''
        for ((cpu = 0; cpu < cpus; cpu++)); do
            if ((cpu * busy / cpus == node)); then list+=,cpus=$cpu; fi
        done
        machine+=(-object "memory-backend-ram,id=ram$node,size=${size}M"
            -numa "node,nodeid=$node,memdev=ram$node$list")
    done
}

# They are written for the interface of QEMU 7.
takes_plugins() { [[ $accelerator == tcg && $($qemu --version) == *'version 7.'* ]]; }

find_plugin() {
    local plugin=$build/test/give-way.so
    if [[ -r $plugin ]] && takes_plugins; then give_way=(-plugin "${plugin//,/,,}"); fi
}

# gives_way QEMU_ARGUMENT...: under a plugin no time is faithful anyway.
gives_way() { ! $faithful || [[ $* == *-plugin* ]]; }

# describe_machine kvm|tcg
describe_machine() {
    # Linux warns of a socket that spans nodes.
    local sockets=$((cpus % numa ? cpus : numa))
    local board arguments
    describe_board "$1"
    if $paced; then processor+=(-icount shift=0); fi
    machine=("${board[@]}" -nodefaults -no-user-config -display none -no-reboot -m "$mem"
        -smp "$cpus,sockets=$sockets,cores=$((cpus / sockets)),threads=1" "${processor[@]}")
    arguments+=' loglevel=5 oops=panic panic=-1'
    $faithful || arguments+=' init_on_alloc=0 cryptomgr.notests'
    if ((numa > 1)); then add_numa_nodes; fi
    machine+=(-kernel "$linux/vmlinuz" -initrd "$initramfs" -append "$arguments$append"
        -device virtio-serial-pci -device 'virtserialport,chardev=input,nr=1')
    for share in host job rw; do machine+=(-device "virtio-9p-pci,fsdev=$share,mount_tag=$share"); done
}

# start_qemu INPUT_CHARDEV STDIN STDOUT [QEMU_ARGUMENT...]
start_qemu() {
    local share=local,security_model=none,multidevs=remap writable=${rw:-$job}
    : >"$job/console"
    # QEMU must not outlive a runner that is killed outright.
    setpriv --pdeathsig KILL "$qemu" "${machine[@]}" -chardev "$1,id=input" \
        -serial "file:$job/console" -fsdev "$share,id=host,path=/,readonly=on" \
        -fsdev "$share,id=job,path=${job//,/,,}" -fsdev "$share,id=rw,path=${writable//,/,,}" \
        "${@:4}" <"$2" >"$3" 2>"$job/qemu.log" &
    qemu_pid=$!
}

# sleep(1) would start a process each time, and cost a twentieth of a core.
nap() {
    [[ -p $job/silence ]] || mkfifo "$job/silence"
    read -rt 0.05 <>"$job/silence" || true
}

alive() { kill -0 "$1" 2>/dev/null; }

# stop PID...: they are children of this shell.
stop() {
    (($#)) || return 0
    { kill -KILL "$@" || true; wait "$@" || true; } 2>/dev/null
}

stop_qemu() {
    stop ${qemu_pid:+"$qemu_pid"}
    qemu_pid=''
}

# Under QEMU, about one boot in 25 dies of a race while Linux patches its own text.
died_of_early_int3() { ! is_ready && grep -aq 'int3: 0000 \[#1\]' "$job/console"; }

is_ready() { grep -aq "$ready_mark" "$job/console"; }

# boot_idle SECONDS [QEMU_ARGUMENT...]: boots a guest that then waits for ever for its job.
boot_idle() {
    local deadline
    for _ in 1 2 3 4; do
        deadline=$((SECONDS + $1))
        start_qemu null /dev/null /dev/null "${@:2}"
        while alive "$qemu_pid" && ((SECONDS < deadline)) && ! is_ready; do nap; done
        if is_ready; then return 0; fi
        stop_qemu
        died_of_early_int3 || break
    done
    return 1
}

# A /dev/kvm that opens may still be unable to run a guest, as in some nested machines.
probe_kvm() {
    [[ ! -s $1 ]] || return 0
    local cpus=2 mem=512 numa=1 append='' cpu_model='' answer=tcg
    describe_machine kvm
    if boot_idle 20; then answer=kvm; fi
    stop_qemu
    echo "$answer" >"$1"
}

choose_accelerator() {
    accelerator=${NAGI_VM_ACCEL:-}
    if $paced || $cross || [[ $el2 ]]; then
        accelerator=tcg
    elif [[ $accelerator ]]; then
        [[ $accelerator =~ ^(kvm|tcg)$ ]] || die "NAGI_VM_ACCEL is kvm or tcg, not '$accelerator'"
    elif [[ -r /dev/kvm && -w /dev/kvm ]]; then
        with_lock "$cache/vm/probe.lock" probe_kvm "$cache/vm/accelerator-$host_id"
        accelerator=$(<"$cache/vm/accelerator-$host_id")
    else
        accelerator=tcg
    fi
}

prepare_machine() {
    local tool
    for tool in "$qemu" "$system/bin/busybox" cpio modprobe; do
        command -v "$tool" >/dev/null || die "$tool is missing: 'make run' installs what the guest needs"
    done
    if $cross && [[ $root/:$build/:$(pwd -P)/ =~ (^|:)/(usr|etc)/ ]]; then
        die "a guest of another architecture has its own /usr and /etc: keep Nagi's files and yours elsewhere"
    fi
    find_linux
    host_id=$(stat -Lc '%s %Y' "$(command -v "$qemu")" | cat - /proc/sys/kernel/random/boot_id | digest)
    initramfs=$cache/vm/initramfs-$release-$(cat "$here"/vm.d/{init,supervise} | digest)
    with_lock "$cache/vm/initramfs.lock" make_initramfs 'virtio_pci virtio_console 9pnet_virtio 9p overlay' \
        "$here"/vm.d/{init,supervise}
    choose_accelerator
    describe_machine "$accelerator"
    $paced || find_plugin
}
