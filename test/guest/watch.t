#!/bin/bash
# What monitors show of a job, against the same program on Linux. Then --stats, and freezing.
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2016,SC2154,SC2317 # awk expands what is quoted, and start_job makes the arrays.
# shares: jobs
. "${0%/*}/cases.sh"

watched=$programs/watched
source_file=$(realpath "${0%/*}/probes/watched.cpp")
stop_randomising
cd "$(mktemp -d)" && chmod 777 . || exit

# near NAME GOT WANTED SLACK
near() { check "$1: $2, against $3" test $(($2 >= $3 - $4 && $2 <= $3 + $4)) = 1; }

# gives TEXT COMMAND...
gives() { [[ $("${@:2}") == "$1" ]]; }

# comes_to NAME TEXT COMMAND...: a reader that is held up for long sees a thread as asleep.
comes_to() { if eventually gives "${@:2}"; then pass "$1"; else same "$1" "$("${@:3}")" "$2"; fi; }

states_by_ps() { ps -Lo s= -p "$1" | xargs; }
states_by_top() { top -Hbn1 -p "$1" | awk '$1 ~ /^[0-9]+$/ { print $1, $8 }' | sort -n | cut -d' ' -f2 | xargs; }
size_by_ps() { ps -o rss= -p "$1"; }
size_by_top() { top -bn1 -p "$1" | awk 'END { print $6 }'; }
size_by_pidstat() { pidstat -rh -p "$1" | awk 'END { print $(NF - 2) }'; }
ticks_of() { awk '{ print $14 + $15 }' "/proc/$1/stat"; }
interrupts() { mcstat --json | jq '[.instances[0].cores[].interrupts] | add'; }
named_mappings() { awk '$6 { print $2, $6 }' | sort -u; }
field() { awk -v key="$1:" '$1 == key { print $2 }'; }
usage() { ihkosctl 0 get rusage | awk -v key="^($1)\$" '$1 ~ key { sum += $2 } END { printf "%.0f", sum }'; }

start_job job taskset -c 2-3 time -o peak -f %M "$watched" compute
pid=$(pgrep -P "${job[0]}")
comes_to 'on Linux, two threads of four run' 'R R S S' states_by_ps "$pid"
linux_size=$(size_by_ps "$pid")
for file in maps status; do cat "/proc/$pid/$file" >"linux-$file"; done
end_job job
linux_peak=$(<peak)

boot_with 1G@0
start_job job time -o peak -f %M "${first_user[@]}" mcexec "$watched" compute
pid=$(pgrep -P "${job[0]}")
comes_to 'ps shows the same states' 'R R S S' states_by_ps "$pid"
before=$(interrupts)
comes_to 'so does top' 'R R S S' states_by_top "$pid"
for tool in ps top pidstat; do near "$tool shows the resident size" "$("size_by_$tool" "$pid")" "$linux_size" 8192; done
near 'pidstat shows two busy cores' "$(pidstat -uh -p "$pid" 1 1 | awk 'END { printf "%d", $(NF - 2) }')" 200 60
near 'so does top' "$(top -bn2 -d1 -p "$pid" | awk 'END { printf "%d", $9 }')" 200 60

mcstat -p "$pid" >all
same 'mcstat -p has all the parts' "$(sed -n 's/^==> \(.*\) <==$/\1/p' all | xargs)" 'threads status stat statm maps numa_maps'
same 'it gives each thread its state' "$(mcstat -p "$pid" -f threads | awk 'NR > 1 { print $2, $5, $6 }' | xargs)" \
    'R watched 2-3 R spinner 2-3 S sleeper 2-3 S reader 2-3'
same 'and those that run their cores' "$(mcstat -p "$pid" -f threads | awk '$2 == "R" { print $3 }' | sort | xargs)" '2 3'
same "maps names the program's mappings" "$(mcstat -p "$pid" -f maps | named_mappings | grep -v '^rw.*/')" \
    "$(named_mappings <linux-maps | grep -v "^rw.*/\|vsyscall${NAGI_DEVICE:+\|vvar}")"
for key in VmSize VmData VmRSS VmHWM RssAnon; do
    near "status has $key" "$(mcstat -p "$pid" -f status | field $key)" "$(field $key <linux-status)" 8192
done
matches 'stat has the state and the core' "$(mcstat -p "$pid" -f stat | awk '{ print $3, $39 }')" 'R [23]'
near 'numa_maps has the pages' "$(mcstat -p "$pid" -f numa_maps | grep -o 'anon=[0-9]*' | awk -F = '{ sum += $2 } END { print sum * 4 }')" \
    "$(field RssAnon <linux-status)" 8192
same 'its user may read its maps' "$("${first_user[@]}" mcstat -p "$pid" -f maps)" "$(mcstat -p "$pid" -f maps)"
matches 'another may not' "$(outcome "${other_user[@]}" mcstat -p "$pid" -f maps)" $'*maps: Permission denied\nstatus 1'
near 'but may read its status' "$("${other_user[@]}" mcstat -p "$pid" 2>/dev/null | field VmRSS)" "$linux_size" 8192
near 'the instance has its memory' $(($(usage '(small|large)_page_bytes') / 1024)) "$linux_size" 8192
same 'and its threads' "$(usage threads)" 4
same 'none of that has interrupted a core' "$(interrupts)" "$before"

matches 'mcstat -p refuses a process of Linux' "$(outcome mcstat -p $$)" $'*does not run on an LWK\nstatus 1'
matches 'and one that is not there' "$(outcome mcstat -p 4000000)" $'*there is no process 4000000\nstatus 1'
matches 'and a file that it lacks' "$(outcome mcstat -p "$pid" -f smaps)" "*'smaps' is not one of*"

matches 'only root may freeze' "$(outcome "${first_user[@]}" ihkosctl 0 freeze)" '*only root*'
ihkosctl 0 freeze
same 'the instance freezes' "$(ihkosctl 0 get status)" FROZEN
frozen_at=$(usage 'cpu.*_ns')
near 'its CPU time is that of the job' $((frozen_at / 10000000)) "$(ticks_of "$pid")" 100
matches 'it takes no new job' "$(outcome mcexec true)" $'*the LWK is frozen*\nstatus 1'
sleep 0.5
near 'the job stands still' $(($(usage 'cpu.*_ns') / 1000000)) $((frozen_at / 1000000)) 0
ihkosctl 0 thaw
comes_to 'after the thaw it goes on, and its sleep too' 'R R S S' states_by_ps "$pid"
end_job job
same 'it ends as usual' $? 0
near 'time gives the peak' "$(<peak)" "$linux_peak" 8192
near 'so does the instance' $(($(usage peak_bytes) / 1024)) "$linux_peak" 8192
same 'which has no threads and no memory left' "$(usage 'threads|.*page_bytes|kernel_bytes') $(usage peak_threads)" '0 4'

start_job job mcexec sh -c 'sleep 60 & echo $!; read -r _; kill $!'
ihkosctl 0 freeze
kill -KILL "${job[0]}" "${job[3]}"
end_job job
same 'a frozen job can be killed' $? 137
ihkosctl 0 thaw
matches 'a second thaw is refused' "$(outcome ihkosctl 0 thaw)" $'*is not frozen\nstatus 1'

# place_of COMMENT
place_of() { echo "watched.cpp:$(grep -n "$1" "$source_file" | cut -d: -f1)"; }
report=$(mcexec --stats "$watched" wait 2>&1 | tr -s '\n ' ' ')
matches '--stats names a costly call, its line and a remedy' "$report" \
    "*write on $PWD/steps.log, about * times in log_steps at *$(place_of 'Waits to write') Each call moves only about 14 B*"
matches 'and a costly fault' "$report" \
    "*page faults on $PWD/pages.dat, about * times in touch_backwards at *$(place_of 'Waits for a page') Linux lends*"

release_lwk
same "Linux's counts of resident pages have ended at zero" "$(dmesg | grep 'Bad rss-counter')" ''
done_testing
