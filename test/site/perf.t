#!/bin/bash
# perf on plain Linux, from outside a job, with dumps of the stack, and for an ordinary user.
# shellcheck disable=SC2317,SC2119,SC2154
# timeout: 600
. "${0%/*}/../guest/perf.sh"

check_tools
boot_lwk

check_stat 'perf stat mcexec' perf stat -x , mcexec
check_record 'perf record -g mcexec' "${record[@]}" -g mcexec
check_record 'mcexec perf record --call-graph dwarf' mcexec "${record[@]}" --call-graph dwarf,1024
check_record 'mcexec perf record for a user' "${first_user[@]}" mcexec "${record[@]}" -g --user-callchains

mcexec "$programs/profiled" 1000000 &
job=$!
has_threads() { [[ $(find "/proc/$job/task" -mindepth 1 -maxdepth 1 | wc -l) == 3 ]]; }
eventually has_threads
rm data
"${record[@]}" -g -p $job sleep 2
is_within 'perf record -p joins a running job' "$(share_of_heavy)" 90 100
same 'and sees nothing of the shadows' "$(perf script -i data -G -F ip,dso | grep -cv 'profiled\|vdso\|libc')" 0
contains 'another user may not' "$("${first_user[@]}" perf stat -e task-clock:u -p $job true 2>&1)" 'perf_event_paranoid'
xargs kill $job <"/proc/$job/task/$job/children"
wait $job 2>/dev/null

release_lwk
done_testing
