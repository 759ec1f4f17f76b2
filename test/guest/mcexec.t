#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# mcexec starts a program as the shell would, and its job ends as the program does.
# shares: jobs
. "${0%/*}/cases.sh"

report=$programs/report-pie
cd "$(mktemp -d)" && chmod 777 . || exit

contains '--help shows the usage' "$(mcexec --help)" mcexec
matches 'with no LWK it says how to boot one, and runs nothing' "$(outcome mcexec "$report")" '*mcreboot.sh*status 1'
same 'system call 732 fails on Linux' "$(taskset -c 0 "$report")" 'Linux 0'
boot_with 128M@0

for linking in pie fixed static static-pie; do
    same "a $linking program runs on the LWK's CPUs" "$(mcexec "$programs/report-$linking")" 'LWK 2 3'
done
check 'so does one with a vast array and code on its stack' mcexec "$programs/oddities"
stop_randomising
printf '#!%s one  word\n' "$report" >script && chmod +x script
same 'a #! script runs' "$(mcexec ./script last)" 'LWK 2 3 [one  word] [./script] [last]'
same 'arguments arrive as they are' "$(mcexec "$report" '' 'a b' -n --help é)" 'LWK 2 3 [] [a b] [-n] [--help] [é]'
cp "$report" 7z
same 'a name is looked up in PATH, even if it starts with a digit' "$(PATH=$PWD:$PATH mcexec 7z)" 'LWK 2 3'
same 'an instance can be named' "$(mcexec 0 "$report")" 'LWK 2 3'
same "McKernel's tuning options are taken" "$(mcexec -t 8 -h 4m -s 2M,16M "$report")" 'LWK 2 3'
same "the environment is the caller's, and no more" \
    "$(env -i A=1 'B=two words' "$(command -v mcexec)" /usr/bin/env)" $'A=1\nB=two words'
same 'MCKERNEL_LD_PRELOAD becomes LD_PRELOAD' "$(MCKERNEL_LD_PRELOAD=libm.so.6 mcexec printenv LD_PRELOAD)" libm.so.6
state='pwd; umask; ulimit -s; ulimit -n; ulimit -v; trap -p; echo /proc/self/fd/*'
# shellcheck disable=SC2086
in_odd_state() (umask 027 && ulimit -s unlimited -n 99 -v 4000000 && trap '' USR1 && $1 bash -c "$state" 7<script 0<&-)
same 'directory, umask, limits, ignored signals and descriptors are inherited' "$(in_odd_state mcexec)" "$(in_odd_state)"
same 'input, output and errors are its own' "$(echo in | mcexec sh -c 'cat; echo error >&2' 2>errors; cat errors)" $'in\nerror'
same 'any user can run it' "$("${first_user[@]}" mcexec sh -c "id -u; $report")" $'1001\nLWK 2 3'

for status in 0 1 42 255; do same "status $status is passed on" "$(outcome mcexec sh -c "exit $status")" "status $status"; done
signal_of() { perl -e 'system @ARGV; print $? & 127' "$@" 2>/dev/null; }
same 'it dies of the signal that kills the program' "$(signal_of mcexec sh -c 'kill -USR2 $$')" 12
matches 'a missing program gives 127' "$(outcome mcexec ./absent)" '*absent*status 127'
matches 'a name that is not in PATH gives 127' "$(outcome mcexec absent)" '*absent*status 127'
matches 'a file without the right to execute gives 126' "$(outcome mcexec ./errors)" '*errors*status 126'
matches 'a directory gives 126' "$(outcome mcexec /usr)" '*/usr*status 126'
head -c 40 "$report" >stub && chmod +x stub
matches 'a broken ELF file gives 126' "$(outcome mcexec ./stub)" '*stub*status 126'
for usage in '' '--no-such-option true' '-n 0 true' '-n x true' '-n 3 true' '9 true' '--enable-tofu true'; do
    # shellcheck disable=SC2086
    matches "'mcexec $usage' is refused with a reason" "$(outcome mcexec $usage)" '?*status [1-9]*'
done

start_job spinner mcexec "$report" spin
matches 'a job keeps its cores to itself' "$(outcome mcexec "$report")" "*${spinner[0]}*status 1"
kill -TERM "${spinner[0]}"
end_job spinner
same 'a signal to mcexec reaches a spinning program' $? 143
start_job terminal env --default-signal script -qec "exec mcexec $report spin" /dev/null
printf '\003' >&"${terminal[1]}"
end_job terminal
same 'Ctrl-C ends it' $? 130

start_job rank0 mcexec -n 2 "$report" spin
start_job rank1 mcexec -n 2 "$report" spin
same '-n 2 gives each rank a core, and waits for nobody' "${rank0[3]}, ${rank1[3]}" 'LWK 2 [spin], LWK 3 [spin]'
matches 'a rank too many is refused' "$(outcome mcexec -n 2 "$report")" '?*status 1'
kill "${rank0[0]}" "${rank1[0]}"
end_job rank0
end_job rank1
for variable in OMPI_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID SLURM_LOCALID; do
    same "$variable chooses the share" "$(env $variable=1 mcexec -n 2 "$report")" 'LWK 3'
done
same 'the next job gets all the cores' "$(mcexec "$report")" 'LWK 2 3'
same '-c counts within the partition' "$(mcexec -c 1 "$report")" 'LWK 3'

start_job steered mcexec sh -c 'echo $$; until taskset -c -p $$ | grep -q ": 3$"; do sleep 0.1; done'
taskset -c -p 0,3 "${steered[3]}" >/dev/null
end_job steered
same 'taskset moves a job from outside' $? 0

start_job spinner mcexec "$report" spin
prlimit --pid "${spinner[0]}" --cpu=1:9 --core=0
end_job spinner
same 'a CPU limit from outside ends a computing job' $? $((128 + $(kill -l XCPU)))

relay 'where Linux has names' "$programs/memory" --role claim_names mcexec "$programs/memory" \
    anonymous_memory_takes_names_where_linux_has_them

same '--trace leaves the output alone' "$(mcexec --trace "$report" 2>trace)" 'LWK 2 3'
check '--trace shows a forwarded call with its result' grep -E 'forwarded +write\(.*= 8\b' trace
check '--trace shows a local call with its result' grep -E 'local +set_robust_list\(.*= 0\b' trace
check '--trace shows an error' grep -E '\b(access|faccessat)\(.*= (-2\b|.*ENOENT)' trace
same 'strace -f leaves a job that forks and execs alone' \
    "$(strace -f -e trace=/^mkdir -o trace mcexec sh -c 'mkdir new; mkdir new 2>&-; echo $?')" 1
same 'strace shows each forwarded call once' "$(sed 's/at(AT_FDCWD, /(/' trace | grep -o 'mkdir(.*' | tr -s ' ')" \
    $'mkdir("new", 0777) = 0\nmkdir("new", 0777) = -1 EEXIST (File exists)'

echo core >/proc/sys/kernel/core_pattern
echo 0 >/proc/sys/kernel/core_uses_pid
same 'a crash gives SIGSEGV' "$(ulimit -c 0 && signal_of mcexec "$programs/crash")" 11
check 'and with ulimit -c 0 no core file' test ! -e core
same 'a crash with a core file gives SIGSEGV too' "$(ulimit -c unlimited && signal_of mcexec "$programs/crash")" 11
seen=$(gdb -nx -batch -iex 'set debug-file-directory /none' -ex bt -ex 'print on_the_heap' \
    -ex 'thread apply all bt' "$programs/crash" core 2>&1)
contains 'gdb finds the signal' "$seen" 'terminated with signal SIGSEGV'
matches 'gdb starts at the fault' "$seen" '*#0 *stores_through (pointer=0x0, value=4711)*main ()*kept on the heap*'
contains "gdb has a running thread's stack" "$seen" spins_for_ever
matches "gdb has a waiting thread's stack, through the C library" "$seen" '*pause ()*waits_for_ever*'

release_lwk
done_testing
