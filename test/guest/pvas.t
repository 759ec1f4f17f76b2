#!/bin/bash
# shellcheck disable=SC2154 # start_job sets the arrays.
# Several processes in one address space.
# shares: jobs
. "${0%/*}/cases.sh"

pvas=$programs/pvas
is_gone() { ! pgrep -x -r R,S,D pvas >/dev/null; }

stop_randomising
boot_with 256M@0
mcexec true
free_at_first=$(free_bytes)
cd "$(mktemp -d)" && chmod 777 . || exit

same 'without the option a program is rank 0 of 1' "$(outcome "$pvas" --role own_and_shared 1)" $'rank 0\nstatus 0'
for size in 1 2 5; do
    same "$size copies have their own state, and reach each other's" \
        "$(outcome "${first_user[@]}" mcexec --pvas $size "$pvas" --role own_and_shared $size | sort)" \
        "$(seq -f 'rank %g' 0 $((size - 1)) && echo status 0)"
done
same 'a halo exchange makes no system call' "$(mcexec --pvas 2 "$pvas" --role halo)" $'0\n0'
same 'a switch between two copies loads no page table' "$(mcexec -n 2 --pvas 2 "$pvas" --role take_turns 2)" '1 0'
for round in 1 2 3; do
    same "a copy outlives the others and keeps their memory, round $round" \
        "$(outcome mcexec --pvas 3 "$pvas" --role outlive)" $'outlived\nstatus 7'
done
matches 'a crash ends the job, with a message that names the copy' \
    "$(ulimit -c unlimited && outcome mcexec --pvas 3 "$pvas" --role crash)" \
    'mcexec: rank 1 of 3 (pid *) ended the job: Illegal instruction (core dumped)*status 132'

for signal in TERM KILL; do
    start_job job mcexec --pvas 3 "$pvas" --role wait
    kill -$signal "${job[0]}"
    end_job job
    same "SIG$signal for mcexec ends the job" $? $((128 + $(kill -l $signal)))
    check 'and every copy' eventually is_gone
done

same 'ordinary programs run as copies' "$(mcexec --pvas 3 sh -c 'echo $$' | sort -u | wc -l)" 3
same 'so do static ones' "$(mcexec --pvas 2 "$programs/report-static-pie" >/dev/null; echo $?)" 0
matches 'a program at a fixed address is refused' "$(outcome mcexec --pvas 2 "$programs/report-fixed")" \
    '*needs a position-independent program*status 126'
for size in 0 257; do
    matches "a size of $size is refused" "$(outcome mcexec --pvas $size true)" 'mcexec: --pvas: *status 1'
done
matches 'a limit on processes stops them all' \
    "$(outcome "${first_user[@]}" prlimit --nproc=4 mcexec --pvas 5 "$pvas" --role wait)" \
    '*Linux refused to start another copy*status 126'

printf '#include <nagi/pvas.h>\nint main(void) { return pvas_size() - 1; }\n' >header.c
check 'the header is C' cc -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"${0%/*}/../../mcexec/include" header.c
check_all_is_back 'all memory is free again' "$free_at_first"
release_lwk
done_testing
