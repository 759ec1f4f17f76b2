#!/bin/bash
# mcexec --record and --stats.
# shellcheck source-path=SCRIPTDIR
# shellcheck disable=SC2016 # jq and the job's shell expand what is quoted.
# shares: jobs
. "$(dirname "$0")/../lib/launch.sh"

LAUNCH=mcexec
stop_randomising
boot_lwk
cd "$(mktemp -d)" || exit

# holds NAME FILE CONDITION: about the array of the file's records.
holds() { if jq -es "$3" "$2" >/dev/null; then pass "$1"; else fail "$1" "$3" "$(cat "$2")"; fi; }

# stopped_by SIGNAL: starts a job in a group of its own, and signals the whole group once it runs.
stopped_by() {
    mkfifo "running-$1"
    set -m
    mcexec --record "$1" sh -c 'echo >"$0"; while :; do :; done' "running-$1" &
    set +m
    read -r <"running-$1"
    kill "-$1" -- "-$!"
    wait "$!" 2>/dev/null
}

before=$EPOCHREALTIME
SLURM_JOB_ID=81234 PMI_RANK=3 mcexec --record plain sh -c 'echo $$ >pid; exit 7' $'a "b"\n\xff'
same 'the status is still the program'\''s' $? 7
holds 'the record is there when the shell sees the exit' plain 'length == 1 and .[0].nagi_record == 1'
holds 'it says who ran what' plain '.[0] | .user == "root" and .uid == 0 and .host == "'"$HOSTNAME"'" and
    .pid == '"$(<pid)"' and .command[0] == "sh" and .command[3] == "a \"b\"\n\ufffd" and .job_id == "81234" and .rank == 3'
holds 'it says when, where and how it ended' plain '.[0] | '"$before"' <= .start and .start < .end and
    .end <= '"$EPOCHREALTIME"' and .cores == [2, 3] and .exit_code == 7 and (has("signal") | not)'

mcexec --record io dd if=/dev/zero of=/dev/null bs=8M count=25 status=none
holds 'bytes and calls are counted' io '.[0] | .write.bytes == 25 * 8388608 and .forwarded_calls.write == 25 and
    .read.bytes - .write.bytes >= 0 and .read.bytes - .write.bytes < 100000 and .local_calls.brk > 0'
holds 'rates and waits fit the times' io '.[0] | (.write.mean_rate * (.end - .start) / .write.bytes - 1 | fabs) < 0.01 and
    .write.peak_rate >= .write.mean_rate and .linux_wait_seconds > 0 and .linux_wait_seconds < .end - .start'
holds 'memory is given by node and page size' io '.[0] | .peak_memory_bytes >= 8388608 and .peak_memory_bytes < 33554432 and
    all(.memory[]; .node == 0) and any(.memory[]; .page_size == 2097152 and .peak_bytes >= 6291456)'

mcexec --record burst sh -c 'head -c 1000000 /dev/zero >/dev/null; sleep 3'
holds 'a burst in a child sets the peak rate' burst '.[0].write | .bytes == 1000000 and .peak_rate > .mean_rate * 1.2'
holds 'a new job counts from zero' burst '.[0].peak_memory_bytes < 8388608'

# The launch takes time on Linux, which the record leaves out.
mcexec --record spin perl -e '$end = (times)[0] + 1; until ((times)[0] >= $end) { for (1 .. 100000) {} }'
holds 'CPU time is counted' spin '.[0] | .user_seconds >= 0.9 and .user_seconds <= .end - .start'

for signal in KILL INT; do
    stopped_by $signal
    holds "a job is recorded after SIG$signal to its group" $signal \
        'length == 1 and .[0].signal == '"$(kill -l $signal)"' and (.[0] | has("exit_code") | not)'
done

long=$(printf '%0100000d' 0)
for _ in 1 2 3; do
    PMI_RANK=0 mcexec -n 2 --record ranks true "$long" &
    PMI_RANK=1 mcexec -n 2 --record ranks true "$long" &
    wait
done
holds 'ranks append whole lines at once' ranks 'map(.rank) | sort == [0, 0, 0, 1, 1, 1]'
check 'mcjobs imports the records' mcjobs import --db jobs.db plain io KILL ranks

same 'the program gets no child and no descriptor from the recorder' \
    "$(mcexec --record unseen perl -e 'print wait, " ", join(" ", glob "/proc/self/fd/*")')" \
    "$(perl -e 'print wait, " ", join(" ", glob "/proc/self/fd/*")')"

mcexec --stats --record closed true <&- >&- 2>&-
holds 'closed standard streams do not spoil the file' closed 'length == 1'

same '--stats leaves standard output alone' "$(mcexec --stats echo hello 2>stats)" hello
contains '--stats tells how the job ended' "$(<stats)" 'mcexec: echo hello exited with status 0'
contains '--stats gives what was written' "$(<stats)" 'written          6 B'

message=$(mcexec --record missing/file touch ran 2>&1)
check 'a file that cannot be opened stops the launch' test $? != 0 -a ! -e ran
contains 'the message names the cause' "$message" 'missing/file: No such file or directory'
message=$(mcexec --record /dev/full true 2>&1)
same 'a full disk leaves the status alone' $? 0
contains 'a full disk is reported' "$message" '/dev/full: No space left on device'

release_lwk
done_testing
