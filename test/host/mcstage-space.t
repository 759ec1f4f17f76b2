#!/bin/bash
# mcstage when space is short: the capacity, and real file systems that fill up.
# shellcheck disable=SC2016
if [[ ! ${own_mounts-} ]] && unshare -rm true 2>/dev/null; then own_mounts=1 exec unshare -rm bash "$0"; fi
. "${0%/*}/../lib/stage.sh"

need_view 'a short capacity and full file systems'
mib=$((1 << 20))
make_wanted 40 $((mib / 2))
# It writes about five times as fast as the copies go.
write_all='for file in "$wanted"/*; do cp "$file" . || exit; sleep 0.01; done'

fresh
# The job's own way to the local directory leads to the view.
(while [[ ! -e stop ]]; do du -sk local 2>/dev/null; sleep 0.02; done >used) &
stage --capacity 2M --bandwidth 10M -- bash -c "$write_all"
touch stop && wait
ended 'a job that writes ten times the capacity is held' 0 'the job was held for'
check 'and all of it arrives' all_moved
check 'local use stays near the capacity' test "$(sort -n used | tail -n 1 | cut -f 1)" -lt 4096

fresh
stage --capacity 1M --bandwidth 10M -- bash -c 'setsid -w bash -c "$0" && diff -r . "$wanted"' "$write_all"
ended 'a rank in its own session is held too, and can read back what has left' 0 'held for'

fresh
mcstage run --local local --global global --capacity 1M -- \
    bash -c 'exec >big; cat "$wanted"/*; await grep -q "over capacity" ../log' 2>log
same 'one open file above the capacity brings a warning and no deadlock' $? 0
check 'and arrives' cmp global/big <(cat "$wanted"/*)

if [[ ! ${own_mounts-} ]]; then
    skip 'full file systems' 'user namespaces are off, so nothing can be mounted'
    done_testing
fi

fresh
mount -t tmpfs -o size=10m small local
stage --capacity 2M --bandwidth 10M -- bash -c "$write_all"
ended 'a job writes twice what its local file system holds' 0
check 'with nothing lost' all_moved

rm -r global/*
stage -- bash -c 'cat "$wanted"/* >huge'
ended 'a file that outgrows the local file system goes on in place' 0 'written in place'
check 'and is whole' cmp global/huge <(cat "$wanted"/*)
umount local

fresh
mount -t tmpfs -o size=25m small global
head -c 20M /dev/zero >global/.ballast
stage --capacity 2M --patience 0.3 -- bash -c "$write_all"
ended 'a full destination leaves the run unfinished' 75 'No space left on device'
contains 'with the way to go on' "$messages" "mcstage resume --local '$scratch/local'"
check 'no partial file has its final name' only_whole
stage -- true
ended 'a new run does not trample on it' 125 'holds an unfinished run'
resume
ended 'resume says so while the disk is full' 75 'nothing is lost'
rm global/.ballast
resume
ended 'and finishes once there is room' 0
check 'with nothing lost' all_moved

rm -r global/* && head -c 20M /dev/zero >global/.ballast
mcstage run --local local --global global --capacity 2M --patience 100 -- bash -c "$write_all" 2>log &
await grep -q 'No space left' log
rm global/.ballast
wait $!
same 'a job held by a full destination goes on when room comes' $? 0
check 'with nothing lost' all_moved

rm -r global/* && head -c 20M /dev/zero >global/old
stage -- bash -c 'exec 3>open; rm old; cat "$wanted"/* >>new'
ended "a deleted file's space is the job's at once" 0
umount global

fresh
mount -t tmpfs -o size=1m small local
stage --capacity 1G --in "$wanted" -- touch ran
ended 'inputs that do not fit stop the run' 125 'No space left'
same 'before the command, and leave nothing' "$(find local global -mindepth 1)" ''
umount local
done_testing
