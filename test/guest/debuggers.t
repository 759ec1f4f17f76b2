#!/bin/bash
# Debian's gdb, strace and ltrace say of a job what they say of the same program on Linux.
# timeout: 600
# shares: jobs
# shellcheck disable=SC2016,SC2154,SC2317 # gdb has its own variables, start_job sets the array, and agree calls the functions.
. "${0%/*}/debuggers.sh"

stop_randomising
boot_with 384M@0
cd "$(mktemp -d)" || exit

session() {
    "$@" "${gdb[@]}" -x "$(gdb_script 'break add_up' run next step bt finish 'watch total' continue continue delete \
        'print twice(21)' 'print scaled(4)' 'break scaled' continue "print $first_double" next \
        'set var result = 7' 'break computes' continue next 'print own_number' delete \
        'set follow-fork-mode child' 'catch exec' continue 'break twice' continue bt 'return 5' 'kill')" "$debugged" 2>&1 |
        grep -v '^total\|^\[Thread.*exited' | without_numbers
}
agree 'gdb breaks, steps, watches, calls, and follows a thread, fork and exec' \
    '*Value returned is $1 = 2*Hardware watchpoint*New value = 6*= 42*= 6*= 3*hit Breakpoint*computes*= 42*is executing new program*twice (value=3)*' session

visit() {
    start_job job "$@" "$debugged" hang
    eventually grep -qs '^State:.S' "/proc/${job[0]}/status"
    sleep 0.3
    "${gdb[@]}" -p "${job[0]}" -x "$(gdb_script 'frame function main' 'print twice(total)' 'info sharedlibrary libc.so' \
        'thread 2' 'frame function computes' 'print own_number' 'set var *(bool*)&is_released = true' detach)" 2>&1 |
        grep '^\$\|in main \|libc.so.6$\|detached' | grep -v ' from ' | without_numbers
    read -r -t 60 -u "${job[2]}" line && echo "$line"
    end_job job
}
agree 'gdb -p shows a hung program from outside, which then runs on' \
    '*in main *= 24*libc.so.6*= 42*detached*total 12, result 4.5, child 6' visit

calls() {
    rm -f trace.*
    "$@" strace -ff -o trace sh -c "trap 'echo caught' USR1; kill -USR1 \$\$; exec $debugged" >/dev/null
    # The order of the threads decides whether they sleep.
    for file in $(printf '%s\n' trace.* | sort -V); do
        grep -v '^clock_nanosleep\|^futex' "$file" | sed -E 's/\(.*\) += (-1 [A-Z]+)?.*/ \1/; s/ \{.*//'
    done
}
agree 'strace -f shows the same calls, errors and signals in the same order' \
    'execve*brk*kill*SIGUSR1*rt_sigreturn*execve*clone*wait4*SIGCHLD*exited with 0*rseq*exited with 0*execve*exited with 6*' calls

filtered() { "$@" strace -f --seccomp-bpf -e trace=execve,brk,wait4 -e signal=none "$debugged" 2>&1 | grep -o 'unavailable\|execve(\|brk(N\|wait4(\|^total.*' | sort; }
agree 'and the same with a filter' '*brk*execve*execve*total 12, result 4.5, child 6*wait4*' filtered

library_calls() { "$@" ltrace -e 'strcmp+pthread_join+waitpid+fork' "$debugged" 2>&1 | sed 's/(.*//' | grep -- '->'; }
# Debian 12 has no ltrace for arm64.
[[ $HOSTTYPE == aarch64 ]] || agree "ltrace shows the library's calls" '*strcmp*pthread_join*fork*waitpid*' library_calls

crashed() {
    echo core >/proc/sys/kernel/core_pattern
    echo 0 >/proc/sys/kernel/core_uses_pid
    (ulimit -c unlimited && "$@" "$programs/crash"; true) 2>/dev/null
    "${gdb[@]}" -ex "thread apply all -q print $marked_vector" "$programs/crash" core 2>&1 | grep -o '= {.*' | sed "$without_unspecified" | sort
    rm core
}
agree 'a core file has the vector registers of each thread' "$marks" crashed

release_lwk
done_testing
