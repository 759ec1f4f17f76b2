#!/bin/bash
# srun --lwk boots an LWK for the step, runs the tasks there, and gives it back however the job ends.
# kernels: 6.12
# timeout: 1800
# shellcheck disable=SC2317
. "${0%/*}/../lib/tap.sh"
. "${0%/*}/cluster.sh"

cd "$(mktemp -d)" && chmod 777 . || exit
# Prints its kernel, its CPUs and its arguments.
cat >where <<'END'
#!/usr/bin/perl -l
my $mask = "\0" x 128;
syscall(204, 0, 128, $mask);
print join " ", syscall(732) ? "linux" : "lwk", join(",", grep { vec($mask, $_, 1) } 0 .. 1023), @ARGV;
END
chmod +x where

as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"; }
online() { cat /sys/devices/system/cpu/online; }
is_given_back() { [[ $(online) == 0-3 && ! -e /dev/mcd0 ]] && node_is_idle; }
job_id() { squeue -ho %i --name "$1"; }

given_back() {
    eventually is_given_back || bail_out "not everything is given back $1"
    pass "everything is given back $1"
}

# start_sleeper NAME SRUN_OPTION...
start_sleeper() {
    as nobody srun --lwk -J "$1" "${@:2}" sh -c "touch $1.started; exec sleep 3000" >"$1.output" 2>&1 &
    sleeper=$!
    eventually test -e "$1.started" || bail_out "$1 did not start: $(<"$1.output")"
}

# refused WHAT MESSAGE SRUN_OPTION...
refused() {
    contains "$1 is refused" "$(as nobody srun --lwk "${@:3}" 2>&1 >refused.output)" "$2"
    same 'and no task runs' "$(<refused.output)" ''
}

start_cluster
same 'a job without the option runs on Linux' "$(as nobody srun -n1 ./where)" 'linux 1'
check 'and leaves no trace' test ! -e /run/nagi

same 'each task gets a core of the LWK, and its arguments' "$(as nobody srun --lwk -l -n2 ./where -x 'a b' | sort)" \
    $'0: lwk 1 -x a b\n1: lwk 2 -x a b'
given_back 'after a job that ends by itself'

# shellcheck disable=SC2016
report='echo $(id -un) $(cat) $(ulimit -n) $(env | grep ^NAGI_SLURM); exit 7'
same "the task has its user, input and limits, and none of the plugin's variables" \
    "$(ulimit -Sn 777 && echo input | as nobody srun --lwk sh -c "$report" 2>/dev/null; echo $?)" $'nobody input 777\n7'

for kernel in '' --lwk; do
    same "LLC starts through PMIx under srun $kernel" \
        "$(as nobody srun --mpi=pmix $kernel -n3 "$NAGI_BUILD/test/guest/llc" --role job 2>&1)" \
        '3 ranks used each other, and relayed 0 bytes'
done
contains 'without PMIx it says so' "$(as nobody srun -n2 "$NAGI_BUILD/test/guest/llc" --role job 2>&1)" '--mpi=pmix'
given_back 'after those'

as nobody sbatch --quiet --wait --lwk -n1 -c2 -o batch.output --wrap './where; srun -Qc2 ./where; srun -Qc2 ./where'
same 'a batch script stays on Linux, and each of its steps gets an LWK' "$(<batch.output)" \
    $'linux 1,2\nlwk 1,2\nlwk 1,2'
given_back 'after a batch job'

refused 'more memory than the node has' 'MiB of memory available' --mem 7000 ./where
echo '0 ./where' >programs
refused --multi-prog '--multi-prog is not supported' --multi-prog programs
given_back 'after a boot that failed'

start_sleeper cancelled -n2 --mem 400
same "the step's CPUs are offline" "$(online)" 0,3
same 'the LWK has 90% of its memory' \
    "$(ihkosctl 0 query mem | tr , '\n' | awk '{ sum += $0 } END { print sum / 2^20 }')" 360
same 'only its user may use it' "$(stat -c '%U %a' /dev/mcos0)" 'nobody 600'
scancel --name cancelled
wait $sleeper
given_back 'after scancel'

# account NAME SRUN_OPTION...: sets the array `used` to the KiB and the CPU seconds that sstat gives a step.
account() {
    as nobody srun -J "$1" -c2 --mem 400 "${@:2}" "$NAGI_BUILD/test/guest/watched" compute <>input >"$1.output" 2>&1 &
    eventually grep -q computing "$1.output" || bail_out "$1 did not start: $(<"$1.output")"
    sleep 5
    read -ra used < <(sstat -nP --noconvert -j "$(job_id "$1").0" -o AveRSS,AveCPU |
        awk -F '[|:]' '{ print int($1 / 1024), $(NF - 1) * 60 + int($NF) }')
    scancel --name "$1"
    wait $!
}
mkfifo input
account on-linux
linux_size=${used[0]}
account on-lwk --lwk
check "sstat gives the resident size: ${used[0]} KiB, and $linux_size on Linux" \
    test $((linux_size > 65536 && (used[0] - linux_size) ** 2 < 8192 ** 2)) = 1
check "and the time of two threads that have computed for 5 s: ${used[1]} s" test "${used[1]}" -ge 9
given_back 'after sstat has looked'

start_sleeper orphaned
kill -KILL "$(pgrep -f "^slurmstepd: \[$(job_id orphaned)\.0\]")"
scancel --name orphaned
given_back 'after slurmstepd has died'
kill $sleeper 2>/dev/null

start_sleeper limited
same "another user's job gets an LWK beside it" "$(as daemon srun --lwk -c2 ./where)" 'lwk 2,3'
same 'a plain job runs beside it' "$(as daemon srun -c2 ./where)" 'linux 2,3'
scontrol reconfigure
same 'also after scontrol reconfigure' "$(as daemon srun -c2 ./where)" 'linux 2,3'
refused 'a second step on its CPUs' error --jobid "$(job_id limited)" --overlap ./where
same 'the first still runs' "$(ihkosctl 0 get status) $(squeue -ho %T --name limited)" 'RUNNING RUNNING'
scontrol update "JobId=$(job_id limited)" TimeLimit=1
wait $sleeper
contains 'the time limit ends it' "$(<limited.output)" 'DUE TO TIME LIMIT'
given_back 'after the time limit'
same 'a plain job then gets all the CPUs' "$(as nobody srun -c3 ./where)" 'linux 1,2,3'

if ((tap_failed)); then show_logs; fi
done_testing
