#!/bin/bash
# mcjobs on public logs, as they are and as people save them again.
. "${0%/*}/../lib/mcjobs.sh"

data=$project/../shared/data
if [[ ! -d $data ]]; then
    skip 'public logs' 'there is no ../shared/data'
    done_testing
fi
swf=$data/hpc2n.swf pbs=$data/pbspro-accounting.log sacct=$data/sacct-headerless.log
columns=jobid,jobidraw,cluster,partition,qos,account,group,gid,user,uid,submit,eligible,start,end
columns+=,elapsed,exitcode,state,nnodes,ncpus,reqcpus,reqmem,reqtres,alloctres,timelimit,nodelist,jobname

mcjobs import "$swf" >/dev/null
same 'HPC2N under fcfs and easy' "$(query 'map([.jobs, (.mean_wait * 10 | round / 10)])' replay --procs 240 --sweep policy=fcfs,easy)" \
    '[[3145,5627.9],[3145,3547.9]]'
same 'pack beats fcfs there' "$(query '.jobs == 3145 and .mean_wait < 5627' replay --procs 240 --policy pack)" true
same 'every method predicts the same jobs' "$(query '[.methods[].jobs] | unique' predict)" '[3114]'
same "Slurm's states" "$(query 'group_by(.state) | map([.[0].state, length])' list --columns $columns "$sacct")" \
    '[["CANCELLED",243],["COMPLETED",2324],["FAILED",1717],["TIMEOUT",1]]'
same "PBS's runs" "$(query 'map([.raw_id, .procs, .elapsed, .wait])' list "$pbs")" \
    '[["4215033",1,0,5],["4215033",1,0,16],["4215034",1,216,11],["4215265",5,19,6],["4215065",1,2007,7]]'
refused 'a log without a header gets advice' 1 --columns list "$sacct"
same 'all three make one report' "$(query .jobs report -o all.html --columns $columns "$swf" "$pbs" "$sacct")" 7460

windows() { printf '\xef\xbb\xbf' && sed 's/$/\r/'; }
old_mac() { tr '\n' '\r'; }
utf16() { iconv -f UTF-8 -t UTF-16; }
titled() { printf 'Jobs of the cluster\n\n' && sed G; }
twice() { tee copy && cat copy; }
# cells OLD NEW: as a spreadsheet that quotes every cell.
cells() { sed "s/\"/\"\"/g; s/$1/\"$2\"/g; s/.*/\"&\"/"; }
slurm_commas() { echo "${columns^^}" && cells '|' ,; }
slurm_semicolons() { cells '|' ';' | sed -E 's/(20..)-(..)-(..)T/\3.\2.\1 /g'; }
slurm_american() { tr '|' '\t' | sed -E 's,(20..)-(..)-(..)T,\2/\3/\1 ,g'; }
slurm_parsable() { sed 's/$/|/'; }
pbs_commas() { cells ';' ,; }
swf_commas() { awk -v OFS=, '!/^;/ { $1 = $1 } 1'; }
swf_semicolons() { awk -v OFS=';' '!/^;/ { $1 = $1; gsub(/\./, ",") } 1'; }

# resaved FILE FILTER...
resaved() {
    local filter wanted
    wanted=$(mcjobs list --columns $columns "$1" | cksum)
    for filter in windows old_mac utf16 gzip titled twice "${@:2}"; do
        same "${1##*/}: $filter" "$($filter <"$1" | mcjobs list --columns $columns - | cksum)" "$wanted"
    done
}
resaved "$sacct" slurm_commas slurm_semicolons slurm_american slurm_parsable
resaved "$pbs" pbs_commas
resaved "$swf" swf_commas swf_semicolons
done_testing
