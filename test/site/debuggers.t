#!/bin/bash
# The slow ones: Debian's valgrind and gdbserver say of a job what they say of the same program on Linux.
# timeout: 900
# shellcheck disable=SC2016,SC2154,SC2317 # gdb has its own variables, start_job sets the array, and agree calls the functions.
. "${0%/*}/../guest/debuggers.sh"

stop_randomising
boot_with 1G@0
cd "$(mktemp -d)" || exit

checked() {
    (ulimit -c 0 && "$@" valgrind --fair-sched=yes "${program[@]}"; echo "status $?") 2>&1 | sed -E 's/^==[0-9]+== //' |
        grep 'Invalid\|ERROR SUMMARY\|total\|stores_through\|^status' | without_numbers
}
program=("$debugged")
agree 'valgrind runs threads, fork and exec' '*total 12, result 4.5, child 6*0 errors*status 0' checked
program=("$programs/crash")
agree 'and finds a bad store' '*Invalid write of size 4*stores_through*1 errors*status 139' checked

served() {
    "${gdb[@]}" -x "$(gdb_script 'set sysroot /' "target remote | $* gdbserver - $debugged" 'break twice' continue bt delete \
        'watch total' continue delete 'break computes' continue next 'print own_number' delete continue)" "$debugged" 2>&1 |
        grep '^#\|^\$\|value\|exited normally' | without_numbers
}
agree 'gdbserver serves a job to a gdb outside' '*twice (value=1)*New value = 2*= 42*exited normally*' served

launched() {
    "${gdb[@]}" -x "$(gdb_script 'set breakpoint pending on' 'break twice' run bt delete continue)" --args "$@" "$debugged" 2>&1 |
        grep '^#\|^total\|exited normally' | without_numbers
}
agree 'gdb follows mcexec into the job' '*twice (value=1)*total 12*exited normally*' launched

joined() {
    start_job job "$@" sh -c 'echo ready; read -r line; echo "$line"'
    strace -p "${job[0]}" -o trace -e trace=read,write 2>said &
    eventually grep -qs 'read(0' trace
    echo x >&"${job[1]}"
    wait $!
    end_job job
    cat trace && rm trace
}
agree 'strace -p joins a call that waits' 'read(0, "x", 1)*write(1, "x*exited with 0*' joined

release_lwk
done_testing
