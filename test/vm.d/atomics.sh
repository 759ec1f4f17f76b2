# shellcheck shell=bash disable=SC2154
# No atomic operation crosses PCIe, but QEMU lets it. So a plugin watches both machines, and one fails the run.

# watch_atomics host|card: adds to the options in `link`.
watch_atomics() {
    local plugin=$build/test/atomics.so
    takes_plugins || return 0
    [[ -r $plugin ]] || die "$plugin is missing: 'make' builds it"
    link+=(-plugin "${plugin//,/,,},side=$1,log=${job//,/,,}/atomics")
}

# name_code host|card ADDRESS
name_code() {
    if [[ $2 != ff* ]]; then
        echo 'a program'
    elif [[ $1 == card ]]; then
        addr2line -fipsC -e "$build/lib/nagi/nagi.img" "$2" | tr -d '\n'
    elif [[ -s $job/kallsyms ]]; then
        echo "$2 ~" | LC_ALL=C sort - "$job/kallsyms" | grep -B1 -Fx "$2 ~" | awk 'NR == 1 { print $3, $4 }'
    else
        echo Linux
    fi
}

report_atomics() {
    local side cpu code place
    [[ -s $job/atomics ]] || return 0
    while read -r side cpu code place; do
        echo "CPU $cpu of the $side locked $place of the other's RAM, at $code in $(name_code "$side" "$code")"
    done <"$job/atomics" >&2
}

check_atomics() { [[ ! -s $job/atomics ]] || { report_atomics && die "an atomic operation crossed the link"; }; }
