#!/bin/bash
# Compression, equal blocks and the archive: each saves what it should, and restores bit for bit.
# shellcheck disable=SC2016
. "${0%/*}/../lib/stage.sh"

describe() (
    cd "$1" && find . -mindepth 1 \( -type d -printf '%p %m %T@\n' -o -printf '%p %y %m %n %s %T@ %l\n' \) | LC_ALL=C sort
    find . -type f -exec cksum {} + | LC_ALL=C sort
)
is_wanted() { diff <(describe "$wanted") <(describe "$1"); }
# below KIB DIRECTORY
below() { du -sk "$2" && (($(du -sk "$2" | cut -f 1) < $1)); }
attempt() { messages=$(mcstage "$@" 2>&1) status=$?; }

# 16 MB: text, and three checkpoints that differ by a few bytes, which shift all that follows.
mkdir -p "$wanted/sub/empty" && cd "$wanted" || exit
seq 600000 >text && head -c 4M /dev/urandom >sub/step1
for step in 2 3; do { head -c ${step}00000 sub/step1 && echo $step && tail -c +${step}00000 sub/step1; } >sub/step$step; done
: >nothing && seq 2000 >one && ln one sub/two && ln -s gone link && mkfifo pipe && echo odd >$'new\nline' && truncate -s 3M holes
chmod 640 text && touch -d 2001-02-03 text sub && chmod 750 sub
cd "$scratch" || exit

for way in ':17500' '--compress:14000' '--dedup:11500' '--compress --dedup:7500'; do
    rm -rf archive back
    # shellcheck disable=SC2086
    mcstage archive -q ${way%:*} "$wanted" archive && mcstage restore -q archive back
    check "archive ${way%:*}: restore gives the same tree" is_wanted back
    check 'and it is as small as it should be' below "${way#*:}" archive
done
attempt archive --compress --dedup "$wanted" archive
ended 'a second archiving copies nothing' 0 'moved 0 files'
echo mine >back/text && chmod 700 back
attempt restore archive back
ended 'restore never overwrites' 75 "back/text' is there already"
same 'nor opens up its destination' "$(stat -c %a back)" 700

cp -a archive damaged
printf damaged | dd of="$(find damaged/.mcstage-store -type f -size +20k | head -n 1)" bs=1 seek=999 conv=notrunc,nocreat status=none
truncate -s -1 damaged/holes.mcstage.zst
attempt restore damaged
ended 'a damaged block is named' 75 'has an intact .mcstage-store/'
ended 'and so is a file that is cut short' 75 "holes.mcstage.zst': it is cut short"
check 'their packed forms stay' test -e damaged/holes.mcstage.zst -a ! -e damaged/holes -a -d damaged/.mcstage-store
mcstage restore -q archive
check 'restore unpacks in place too' is_wanted archive

fresh && rm -rf archive back
stage --archive archive --compress --dedup -- cp -a "$wanted/." .
check 'with --archive the global directory is plain' is_wanted global
mcstage restore -q archive back
check 'and the archive holds the same' is_wanted back
check 'packed' below 7500 archive

need_view 'packing outputs on their way'
fresh
stage --compress --capacity 1M -- bash -c 'cp -a "$wanted/." . && cmp text "$wanted/text"'
ended 'a job reads back what has been compressed' 0
check 'which zstd reads too' cmp <(zstd -dc global/text.mcstage.zst) "$wanted/text"
stage --in-place -- true
ended 'a job with no view is not shown a directory that lacks its files' 125 'mcstage restore'
stage --in 'tex*' -- sh -c 'echo 600001 >>text'
check 'a later job appends to a packed file' cmp global/text <(seq 600001)

fresh
stage --compress --dedup -- cp -a "$wanted/." .
check 'outputs share their blocks' below 7500 global
mcstage run -q --local local --global global --dedup -- bash -c 'echo >../running; await test -e ../go' &
await test -e running
attempt restore global
ended 'restore leaves the blocks to a run that may need them' 125 'another mcstage is packing'
touch go && wait $!
mcstage restore -q global
check 'and then gives the same tree' is_wanted global
done_testing
