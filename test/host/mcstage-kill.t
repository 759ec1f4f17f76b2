#!/bin/bash
# mcstage is killed at random moments. SEED and ROUNDS choose other moments, and more.
# shellcheck disable=SC2016
. "${0%/*}/../lib/stage.sh"

need_view 'kills while files are moved'
RANDOM=${SEED:-1}
make_wanted 24 $((300 << 10))
options=(-q --local local --global global --capacity 1M --bandwidth 15M)
# The log says which files the job had finished, for when the job is killed too.
job='for file in "$wanted"/*; do
    cp "$file" draft.tmp && mv draft.tmp "${file##*/}" && echo "${file##*/}" >>../finished || exit
done; exit 5'

pause() { sleep "0.$(printf %03d $((RANDOM % $1)))"; }
kill_and_wait() { kill -KILL -- "$1" && wait "${1#-}"; } 2>/dev/null
started() { [[ -e finished ]]; }
finished_ones_arrived() { ! comm -23 finished <(ls global) | grep . && only_whole; }

for ((round = 1; round <= ${ROUNDS:-5}; round++)); do
    fresh && rm -f finished
    mcstage run "${options[@]}" --exclude '*.tmp' -- bash -c "$job" 2>/dev/null &
    await started && pause 400
    kill_and_wait $!
    check "round $round: after a kill, what has arrived is whole" only_whole
    mcstage resume -q local 2>/dev/null &
    pause 200
    kill_and_wait $!
    resume
    check "round $round: resume finishes, though it was killed once too" all_moved

    fresh && rm -f finished
    setsid mcstage run "${options[@]}" --exclude '*.tmp' -- bash -c "$job" 2>/dev/null &
    await started && pause 400
    kill_and_wait -$!
    resume
    check "round $round: after a kill of the job as well, all that it finished arrives" finished_ones_arrived
    same "round $round: and nothing of mcstage's is left" "$(find local global -name '.mcstage*')" ''
done

fresh && rm -f finished
mcstage run --local local --global global --capacity 1M --bandwidth 1k -- \
    bash -c 'cp "$wanted"/* .; touch ../finished; exit 5' 2>/dev/null &
await test -e local/out003 && sleep 0.2
check 'a job over its capacity is held' test ! -e local/out005
kill_and_wait $!
contains 'resume refuses another destination' "$(mcstage resume local --global wanted 2>&1)" 'has the global directory'
messages=$(timeout 120 mcstage resume local --bandwidth 1G 2>&1) status=$?
ended "resume takes it over, can change the bandwidth, and returns the command's status" 5 'taking it over'
check 'with nothing lost' all_moved
resume
ended 'a second resume has nothing to do' 0 'no unfinished run'

fresh && rm -f finished
echo old | tee global/{first,second} >/dev/null
setsid mcstage run --local local --global global --bandwidth 1k -- bash -c 'cp "$wanted/out000" next; rm first
    cp "$wanted/out001" second; mkdir new; cp "$wanted/out002" new; touch ../finished; mv new done' 2>/dev/null &
await started && sleep 0.3
kill_and_wait -$!
same 'if the node is lost, so are no old checkpoints whose successors were still on it' \
    "$(cat global/second global/.mcstage-*.deleted/*first | paste -sd ' ')" 'old old'
check 'and no directory has been renamed before it was complete' test ! -e global/done
same 'no mount is left' "$(grep -c "$scratch" /proc/mounts)" 0
mcstage resume -q local --bandwidth 1G 2>/dev/null
same 'resume lets them go' "$(listing global)" 'new new/out002 next second'

fresh
mcstage run --local local --global global --capacity 1M --bandwidth 1k -- \
    bash -c 'timeout -s KILL 0.5 cp "$wanted"/* .; touch ../killed' 2>log &
check 'a process that is held can be killed' await test -e killed
kill -TERM $! && sleep 1.2 && kill -TERM $! && wait $!
same 'a second SIGTERM stops the moving' $? 75
mcstage resume -q local --bandwidth 1G
check 'which resume ends' cmp global/out002 "$wanted/out002"
done_testing
