#!/bin/bash
# Two nodes, each with its own local directory, share a global one.
# shellcheck disable=SC2016
. "${0%/*}/../lib/stage.sh"

# meet NAME: waits until the other node has come this far.
meet() { touch "$scratch/met/$1.$node" && await test -e "$scratch/met/$1.$((3 - node))"; }
export -f meet

# both JOB [OPTION...]: sets status and messages.
both() {
    local node pids=()
    rm -rf met && mkdir met
    for node in 1 2; do
        timeout -k 5 120 env node=$node mcstage run -q --local local$node --global global "${@:2}" -- \
            bash -ec "$1" 2>log$node &
        pids+=($!)
    done
    status=0
    for node in "${pids[@]}"; do wait "$node" || status=$?; done
    messages=$(cat log1 log2)
}

fresh
both 'meet start; for line in $(seq 200); do printf "$node %03d %090d\n" "$line" 0 >>log; done'
same 'all lines that they append to a new log are there, whole' "$status $(sort -u global/log | grep -cE '^[12] [0-9]{3} 0{90}$')" '0 400'

fresh
both 'exec 3<>shared; meet open; for at in 0 2 4; do printf $node | dd of=shared bs=1 seek=$((at + node - 1)) conv=notrunc status=none; done
    meet written; test "$(cat shared)" = 121212'
same 'each writes its parts of one file, and reads the whole' "$status $(<global/shared)" '0 121212'

fresh && echo 0 >global/count
both 'meet start; for turn in $(seq 15); do (flock 9; echo $(($(<count) + 1)) >count) 9>lock; done'
same 'a lock shuts the other node out' "$status $(listing global) $(<global/count)" '0 count lock 30'

fresh
both 'echo $node >try$node; meet start; if ln try$node first 2>/dev/null; then echo $node >>winners; fi'
same 'one of them is the first to link a name' "$status $(<global/winners)" "0 $(<global/first)"

need_view 'conflicts between staged files'
fresh
both 'exec 3>result; meet open; echo "from $node" >&3'
ended 'if both write the same name, that is said' 0 "also wrote '$scratch/global/result'"
same 'and both versions are kept' "$(cat global/result global/result.conflict-* | sort | paste -sd ' ')" 'from 1 from 2'

fresh && echo old >global/result
(await grep -q 'from 2' global/result && touch arrived) &
both 'exec 3>result; meet open; if ((node == 2)); then meet first; sleep 0.05; fi; echo "from $node" >&3
    if ((node == 1)); then meet first; await test -e ../arrived; fi'
same 'the later writer gets the name, though it arrives first' "$(cat global/result global/result.conflict-* | paste -sd ' ')" 'from 2 from 1'

fresh
both 'exec 3>result; meet open; echo same >&3'
same 'equal contents are no conflict' "$status $messages$(listing global)" '0 result'

fresh
both 'meet start; if ((node == 1)); then echo 1 >result; else await test -e result; echo 2 >result; fi'
ended "to replace another node's finished file is allowed, but said" 0 'written during this run'
same 'and leaves the later one' "$(listing global) $(<global/result)" 'result 2'

fresh && mkdir global/out
both 'if ((node == 1)); then exec 3>out/a; echo 1 >&3; fi; meet open; if ((node == 2)); then rmdir out; fi; meet gone'
same 'a file arrives though the other node has removed its directory' "$status $(<global/out/a)" '0 1'

for pause in 0 0.3; do
    fresh
    both 'mkdir -p new/d; head -c 50K /dev/zero >new/d/$node; if ((node == 2)); then head -c 500K /dev/zero >new/d/3; sleep '$pause'; fi; meet more
        if ((node == 1)); then mv new final; fi; meet renamed' --bandwidth 500K
    same "files follow a directory that the other node renames, after $pause s" \
        "$status $messages$(listing global)$(listing local2)" '0 final final/d final/d/1 final/d/2 final/d/3'
done
done_testing
