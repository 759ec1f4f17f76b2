#!/bin/bash
# A run that the released mcstage left unfinished ends as that mcstage would have ended it.
fixture=$(realpath "${0%/*}/mcstage-old/run.tar.gz")
. "${0%/*}/../lib/stage.sh"

# The run's files have moved since, so its journal and its links get their new paths and inodes.
unpack() {
    local inode born path link
    rm -rf local global wanted && tar --no-same-owner -xpf "$fixture"
    sed -i "s|/tmp/mcstage-old|$scratch|" local/.mcstage/journal
    while read -r inode born path; do
        sed -i "s/ $inode $born / $(stat -c '%i %.9W' "$path" | tr -d .) /" local/.mcstage/journal
    done <ids
    find local wanted -lname '/tmp/mcstage-old/*' | while read -r link; do
        ln -sfn "$(readlink "$link" | sed "s|/tmp/mcstage-old|$scratch|")" "$link"
    done
}

unpack
resume
ended 'resume ends a run with a journal of version 1' 0
check 'with its evicted, renamed and changed files' diff -r --no-dereference wanted global
same 'what was there before, and what is excluded, stays local' "$(listing local)" 'before x.tmp'
same 'no file keeps a second name' "$(find global -type f -links +1)" ''

for delay in 0.01 0.02 0.04; do
    unpack
    timeout -s KILL $delay mcstage resume -q local
    resume
    check "also after a kill at $delay s" diff -r --no-dereference wanted global
done 2>/dev/null

unpack
echo 'edited since' >global/rewritten
resume
same 'a global file that was edited since is kept too' "$(cat global/rewritten* | sort | paste -sd ' ')" 'edited since second'
done_testing
