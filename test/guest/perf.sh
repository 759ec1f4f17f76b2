# shellcheck shell=bash disable=SC2034
# For tests with Debian's perf and PAPI. Each must give the same on Linux and on the LWK.
# shellcheck source=cases.sh
. "${BASH_SOURCE[0]%/*}/cases.sh"

stop_randomising
paranoid=$(</proc/sys/kernel/perf_event_paranoid)
echo 2 >/proc/sys/kernel/perf_event_paranoid # Debian has 3, with which PAPI gives up.
cd "$(mktemp -d)" && chmod 777 . || exit

# Under emulation each start of perf would take ten seconds to read all of Linux's symbols.
grep -m 1 -w _text /proc/kallsyms >symbols && mount --bind symbols /proc/kallsyms

# Linux patches its own code for the first and the last event of a kind, which QEMU 7.2 can get wrong. So one of each stays open.
start_job keeper perf stat -o /dev/null -e page-faults,minor-faults,context-switches,cpu-migrations sh -c 'echo; cat'

# Three threads and a child work for 0.2 s each.
profiled=("$programs/profiled" 200)
record=(perf record -q -N -B --no-bpf-event -F 500 -o data)

# is_within NAME VALUE LOW HIGH
is_within() { check "$1" awk "BEGIN { exit !($3 <= ${2:--1} && ${2:--1} <= $4) }"; }

# Among the program's own functions.
share_of_heavy() {
    perf report -f -i data --stdio --no-inline -g none -q -s symbol --no-children --dsos profiled --percentage relative |
        awk '$3 == "heavy" { print $1 + 0 }'
}

samples_in_heavy() { perf script -f -i data -G --no-inline -F ip,sym | grep -c heavy; }

threads_with_caller() {
    perf script -f -i data --no-inline -F tid,ip,sym |
        awk 'NF == 1 { tid = $1 } $2 == "both" && last == "heavy" { print tid } { last = $2 }' | sort -u | wc -l
}

# check_record NAME COMMAND...: the command runs "${record[@]}" with call chains on the program.
check_record() {
    rm -f data
    same "$1 has no complaint" "$("${@:2}" "${profiled[@]}" 2>&1)" ''
    is_within 'and finds the hot function' "$(share_of_heavy)" 60 90
    is_within 'no more often than it should' "$(samples_in_heavy)" 20 375
    same 'in each thread, with its caller' "$(threads_with_caller)" 4
}

# check_stat NAME COMMAND...: the command runs `perf stat -x ,` on the program.
check_stat() {
    local counts
    counts=$("${@:2}" "${profiled[@]}" 2>&1)
    is_within "$1 counts the time of threads and children" "$(awk -F , '$3 == "task-clock" { print $1 }' <<<"$counts")" 700 2400
    is_within 'and their faults' "$(awk -F , '$3 == "page-faults" { print $1 }' <<<"$counts")" 10 2000
}

# check_papi [LAUNCHER]
check_papi() {
    local time overflows
    read -r time overflows < <("$@" "$programs/profiled" 400 papi)
    is_within "PAPI counts a thread's time" "$time" 200 600
    is_within 'and calls its handler at each overflow' "$overflows" 3 "$time / 20 + 1"
}

# check_tools [LAUNCHER]: PAPI does not know QEMU's own arm64 processor, so papi.t has another.
check_tools() {
    check_stat "${1:-Linux:} perf stat" "$@" perf stat -x ,
    check_record "${1:-Linux:} perf record -g" "$@" "${record[@]}" -g
    [[ $HOSTTYPE == aarch64 ]] || check_papi "$@"
}
