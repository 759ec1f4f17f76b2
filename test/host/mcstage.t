#!/bin/bash
# mcstage as a user meets it: inputs, outputs, statuses, signals and mistakes.
# shellcheck disable=SC2016
stencil=$(realpath "${0%/*}/../workloads/stencil")
. "${0%/*}/../lib/stage.sh"

fresh
mkdir global/mesh
echo 1 >global/a.in && echo 2 >global/b.in && echo 3 >global/mesh/m && echo 4 >extra && echo 5 >global/other
stage --in '*.in' --in mesh --in extra -- sh -c 'cat a.in b.in mesh/m extra >sum; test -e other && exit 7'
ended "it returns the command's status" 7
same 'the command reads the inputs' "$(paste -sd ' ' global/sum)" '1 2 3 4'
same 'inputs are not copied back' "$(listing global)" 'a.in b.in mesh mesh/m other sum'
same 'the local directory ends empty' "$(listing local)" ''

stage --in a.in -- sh -c 'echo more >>a.in'
same 'an input that was changed is an output' "$(paste -sd ' ' global/a.in)" '1 more'

fresh
awkward='mkdir -p "a b/c" empty; echo 1 >"a b/c/-x"; echo 2 >$'\''new\nline\xff'\''; : >nothing; echo 3 >.hidden
    ln -s nothing link; echo 4 >run; chmod 750 run; touch -d 2001-02-03 run'
mkdir "$wanted" && (cd "$wanted" && bash -c "$awkward")
stage -- bash -c "$awkward"
check 'odd names, links and empty things arrive' all_moved
same 'so do modes and times' "$(stat -c '%a %Y' global/run)" "$(stat -c '%a %Y' "$wanted/run")"

fresh
printf '#!/bin/sh\necho "$@" >args\n' >program && chmod +x program
stage -- ./program --in '' 'a b' --
same 'the program is found where the user stands, with its arguments intact' "$(<global/args)" '--in  a b --'
stage -- env ./program launched
same 'also behind a launcher' "$(<global/args)" launched
same 'the command has the standard streams' \
    "$(echo hi | mcstage run -q --local local --global global -- cat 2>&1 | grep -v 'cannot give the job a view')" hi

fresh
stage -- sh -c '(sleep 0.3; echo late >late) >/dev/null 2>&1 &'
check 'a process that outlives the command is waited for' test -s global/late
stage -- sh -c 'echo >last; kill -KILL $$'
ended 'a killed command gives 128 and its signal' 137 'signal 9'
check 'and its outputs arrive' test -e global/last
stage -- ./no-such-program
ended 'a missing program gives 127' 127 "cannot run './no-such-program'"

fresh
mcstage run --local local --global global -- \
    bash -c 'trap "echo >saved; exit 3" TERM; echo >ready; await false' 2>/dev/null &
running=$!
await test -e global/ready
stage -- true
ended 'a directory in use is refused' 125 "another mcstage (process $running)"
kill -TERM $running
wait $running
same 'SIGTERM reaches the job, whose last files arrive' "$? $(listing global)" '3 ready saved'

fresh
echo 0123456789 >global/big
stage --in '*.nothing' -- true
ended 'a pattern that matches nothing is refused' 125 "--in '*.nothing' matches nothing"
stage --archive global/old -- true
ended 'so is an archive inside the global directory' 125 'neither inside the other'
stage --capacity 1,5G -- true
ended 'an ambiguous size' 125 'comma'
stage sleep 1
ended 'a command with no --' 125 "the command comes after '--'"
same 'and none of these leaves anything' "$(listing local) / $(listing global)" ' / big'
echo mine >local/big
stage --in big -- true
ended 'a local file never stands in for an input' 125 'would overwrite'
contains 'one directory inside the other is refused' \
    "$(mcstage run --local global/x --global global -- true 2>&1)" 'neither inside the other'

fresh
mkdir tree && echo 1 >tree/a && ln -s a tree/b && ln -s gone tree/c && ln -s ../extra tree/d
stage --in tree -- sh -c 'readlink tree/b tree/c >seen; cat tree/d >>seen'
same 'links among inputs from elsewhere stay links, and lead where they did' "$(paste -sd ' ' global/seen)" 'a gone 4'
same 'and go with the other inputs' "$(listing global) / $(listing local)" 'seen / '

fresh
mkdir -p deep/global deep/mesh && echo 5 >deep/mesh/m && ln -s ../mesh deep/global/mesh
mcstage run -q --local local --global deep/global --in mesh -- sh -c 'cp mesh/m .; ln -s "$PWD/m" link'
same 'a relative link out of the global directory works, and a full one into it lasts' "$(<deep/global/link)" 5

fresh
seq 1000 >global/run.log
stage -- sh -c 'echo 1001 >>run.log'
check 'a log that is appended to keeps its old lines' cmp global/run.log <(seq 1001)
stage -- bash -c 'echo new >out; sleep 0.4; for file in run.log out; do
    cp "$file" "$MCSTAGE_GLOBAL/"; cp "$scratch/global/$file" .; mv "$file" "$scratch/global/"; done'
same 'a job that copies or moves its files to where they are loses none' "$(cat global/{out,run.log} | wc -l)" 1002

# What a node does that cannot give the view, even if this one can.
without_fuse() { unshare -rm sh -c 'mount --bind /dev/null /dev/fuse && exec "$@"' - "$@"; }
fresh
echo mine >local/before && echo old >global/log
if ! has_view; then without_fuse() { "$@"; }; fi
if without_fuse true 2>/dev/null; then
    messages=$(without_fuse mcstage run -q --local local --global global --in extra -- \
        sh -c 'echo started >&2; cat before extra >>log' 2>&1) status=$?
    ended 'with no view it says so, before the job starts' 0 $'it runs in the global directory\nstarted'
    same 'and the job has its inputs, which go again' "$(listing global): $(paste -sd ' ' global/log)" 'log: old mine 4'
else
    skip 'a node with no view' 'user namespaces are off, so /dev/fuse cannot be hidden'
fi
echo other >global/extra
stage --in-place --in "$scratch/extra" -- true
ended 'an input never overwrites a global file either' 125 'would overwrite'

same 'plan gives the bandwidth' "$(mcstage plan 5 PB every 10 hours)" '5 PB every 10 h needs 139 GB/s'
check 'and JSON' jq -e '.nagi_plan == 1 and (.node_bytes_per_second | round) == 138888889' \
    <(mcstage plan --size 5PB --every 10h --nodes 1000 --json)
contains 'a period of 0 is refused' "$(mcstage plan 5PB 0s 2>&1)" 'above 0'

need_view staging
fresh
echo mine >local/before
stage --exclude '*.tmp' -- sh -c 'echo >x.tmp; echo >x'
same 'older and excluded files stay local' "$(listing local) / $(listing global)" 'before x.tmp / x'

fresh
# script starts $SHELL, and any other shell than bash would drop the exported function.
SHELL=$BASH script -f terminal -qec >/dev/null </dev/null \
    "mcstage run --local local --global global -- bash -c 'echo >a; await grep -qs \"1 file,\" ../terminal'"
same 'a terminal shows progress' $? 0

fresh
mcstage run --local local --global global -- bash -c 'exec 3>open; echo half >&3; echo >closed; await test -e ../go' 2>log &
check 'an output arrives while the job runs' await test -e global/closed
check 'a file that is still open does not' test ! -e global/open
touch go && wait $!
contains 'it sums up' "$(<log)" 'moved 2 files (6 B copied)'

fresh
echo 0123456789 >big
stage --in big --capacity 5 -- true
ended 'inputs from elsewhere must fit the capacity' 125 'the inputs take 11 B, but the capacity is 5 B'
mv big global
stage --in big --capacity 5 -- cmp big <(echo 0123456789)
ended 'global ones need not' 0 'will be read where they are'

fresh
stage --exclude 'scratch*' -- sh -c 'mkdir -p scratch/d scratch2; echo 1 >scratch/d/a; ln -s a scratch/d/b
    mv scratch result; echo 2 >scratch2/c; ln scratch2/c c; echo 3 >scratch2/d; echo 4 >e; mv scratch2/d d'
same 'an excluded file or directory that gets another name is an output' \
    "$(listing global) / $(listing local)" 'c d e result result/d result/d/a result/d/b / scratch2 scratch2/c'

fresh
echo mine | tee global/{a,b}.tmp >/dev/null
stage --exclude '*.tmp' -- sh -c 'echo scratch >a.tmp; sed -i s/mine/scratch/ b.tmp; cat a.tmp b.tmp >seen'
same 'an excluded file replaces no global one' "$(cat global/{a.tmp,b.tmp,seen} | paste -sd ' ')" 'mine mine scratch scratch'

fresh
stage -- bash -ec 'echo >name; ln -s name link; for writer in 1 2 3; do
    for turn in $(seq 30); do echo $turn >$writer; mv $writer name; ln -s name $writer; mv -T $writer link; done & done
    while [[ $(jobs -r) ]]; do read -r <link; done; wait'
ended 'a name that is being replaced can always be opened' 0

# The workload writes and checks a file with MPI-IO, in a directory that it makes in TMPDIR.
for mpi in openmpi mpich; do
    stage -- env MPI=$mpi LAUNCH= TMPDIR="$scratch/global" "$stencil"
    ended "ranks of $mpi share a file through MPI-IO" 0 'written in place'
done

fresh && rm go
stage --linger 0.1 -- bash -c '(exec >log 2>&1; echo 1; await test -e ../go; echo 2; echo 3 >after) &'
ended 'the run ends though a process still has a file open' 0
touch go && await test -s global/after
same 'and that process loses nothing' "$(cat global/log global/after | paste -sd ' ')" '1 2 3'
done_testing
