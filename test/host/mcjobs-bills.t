#!/bin/bash
# mcjobs charge: prices, accounts and periods. And the bills from an older mcjobs's database.
. "${0%/*}/../lib/mcjobs.sh"

cat >log <<'END'
JobID|User|Account|Partition|Start|Elapsed|Timelimit|AllocTRES|State
1|ann|chem|cpu|2025-01-31T18:00:00|1-00:00:00|2-00:00:00|cpu=64,node=2|COMPLETED
2|ben|chem|gpu|2025-01-31T22:00:00|02:00:00|03:00:00|cpu=8,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=9G,node=1|COMPLETED
3|ben|=bio,"x"|big|2025-02-01T00:00:00|01:00:00|01:00:00|cpu=100,node=1|FAILED
END
printf '%s\n' '[prices]' 'core_hour = 0.05' 'GPU-hour = 2' '[prices Big]' 'core_hour = 0.1' >prices
same 'a price is what an hour costs' "$(query '.bills | map([.job_id, .charge])' charge --tariff prices --by job log)" \
    '[["1",76.8],["3",10],["2",8.8]]'
same 'also for one job' "$(query .charge charge --tariff prices --elapsed 2h --procs 8 --gpus 2 --queue big)" 9.6
same 'weights and factors still apply if they are named' \
    "$({ printf '%s\n' 'walltime_weight = 0.5' '[queue]' 'cpu = 2' && cat prices; } | query .charge charge --tariff - --user ann log)" 307.2
same 'accounts are billed' "$(query '.accounts[0]' charge --tariff prices --by account log)" \
    '{"account":"chem","jobs":2,"node_hours":50,"core_hours":1552,"gpu_hours":4,"charge":85.6,"with_exact_limits":85.6}'
same 'or one of them, by user' "$(query '.users | map(.charge)' charge --tariff prices --account chem log)" '[76.8,8.8]'
same 'CSV holds no formula' "$(mcjobs charge --tariff prices --by account,user --csv --user ben log)" \
    "account,user,jobs,node_hours,core_hours,gpu_hours,charge,with_exact_limits
\"'=bio,\"\"x\"\"\",ben,1,1.00,100.00,0.00,10.00,10.00
chem,ben,1,2.00,16.00,4.00,8.80,8.80"
same 'an empty bill has its header' "$(mcjobs charge --csv --user nobody log | cut -d, -f1,2)" user,jobs
refused 'GPUs that no log counted are not taken for none' 1 "prices GPUs, and job '4'" charge --tariff prices - <<<$'id,procs,elapsed\n4,8,1h'
echo $'id,nodes,elapsed\n4,2,1h' >nodes.csv
refused 'nor are cores' 1 --node-procs charge --tariff prices nodes.csv
same 'until they are given' "$(sed '1i default_gpus = 0' prices | query .charge charge --tariff - --node-procs 10 nodes.csv 2>/dev/null)" 1
refused 'no queue is free by oversight' 1 'other queues have no price' charge --tariff - log <<<$'[prices gpu]\ngpu_hour = 1'
refused 'a price is not taken for a queue' 1 'belongs under [prices]' charge --tariff - log <<<$'[queue]\ngpu_hour = 1'
refused 'nor a thousand for one' 1 'earlier point' charge --tariff - log <<<$'gpu_hour = 1.500\ncore_hour = 12,5'

january=(--from 2025-01-01 --to 2025-02-01) february=(--from 2025-02-01 --to 2025-03-01)
bill() { query '.bills | sort_by(.job_id) | map([.job_id, .node_hours, .charge])' charge --by job "$@" 2>/dev/null; }
same 'a job is split at the edge' "$(bill "${january[@]}" log)" '[["1",12,19.2],["2",2,1.7]]'
same 'and pays for its unused limit where it ends' "$(bill "${february[@]}" log)" '[["1",36,67.2],["3",1,0.72]]'
same 'so the parts add up' "$(bill --user ann log)" '[["1",48,86.4]]'
sed -n '1p; 2{s/1-00:00:00/08:00:00/; s/COMPLETED/RUNNING/p}' log >early
same 'even if it was still running at the first bill' "$(bill "${january[@]}" early)" '[["1",12,19.2]]'
contains 'which says if its export was too early' "$(mcjobs charge "${february[@]}" early 2>&1)" 'still running: 1'
contains 'or if a log of ended jobs may yet gain some' "$(mcjobs charge "${january[@]}" log 2>&1)" 'until 2025-02-02T00:00:00Z'
same 'and else is silent' "$(mcjobs charge --to 2025-01-31T18:00 log 2>&1 >/dev/null)$(mcjobs charge "${january[@]}" early 2>&1 >/dev/null)" ''
same 'the edge is in the given zone' "$(TZ=Asia/Tokyo bill --to 2025-02-01 --user ann - < <(sed 's/T18:00:00/T12:00:00Z/' log))" '[["1",6,9.6]]'
same '--whole-jobs bills at the end' "$(bill "${february[@]}" --whole-jobs --user ann log)" '[["1",48,86.4]]'
same 'a job with no date is counted as unbilled' "$(query .unbilled charge "${january[@]}" nodes.csv 2>/dev/null)" 1

jq -nc '{nagi_record: 1, host: "n", pid: 1, user: "ann", job_id: "8", start: 1738346460, end: 1738350060}' >record
same "the records of an array's element are not billed beside it" \
    "$(sed s/^1/7_1/ log | bill --user ann record -) $(bill record)" '[["7_1",48,86.4]] [["8",1,0.72]]'
printf '%s\n' id,start,elapsed,walltime,nodes,state 5,0,1h,12h,1,RESIZING 5,3600,1h,12h,1,COMPLETED >resized
same 'a resized job pays for its unused limit once' "$(bill resized)" '[["5",2,2.7]]'

old=$project/test/data/mcjobs/version-1
logs=("$old"/../{requeued,bar-before-names,steps,suspended}.sacct "$old"/../{torque-ranges,pbs-rerun}.log
    "$old"/{../exponent.csv,hourly.sacct,cluster.sacct,no-account.sacct,records.jsonl} --io-read "$old/reads.csv")
as_before() { mcjobs list | cut -d, -f1-40 | diff - "$old/list.csv"; }
cp "$old/jobs.db" mcjobs.db
check 'a database of version 1 has all its jobs' as_before
same 'and its bills' "$(query 'del(.users[] | .core_hours, .gpu_hours)' charge)" "$(jq -c . "$old/charge.json")"
mcjobs import - <<<$'id,nodes\n1,many' 2>/dev/null
check 'neither reading nor a failed import changes it' cmp mcjobs.db "$old/jobs.db"
mcjobs import - <<<id,user >/dev/null
same 'an import migrates it' "$(sqlite3 mcjobs.db 'PRAGMA user_version; PRAGMA integrity_check' | xargs)" '3 ok'
check 'with all its jobs' as_before
mcjobs import --db new.db "${logs[@]}" >/dev/null
layout() { sqlite3 "$1" 'SELECT m.name, c.name, c.type FROM sqlite_schema m LEFT JOIN pragma_table_info(m.name) c ORDER BY 1, c.cid'; }
same 'to the tables of a new one' "$(layout mcjobs.db)" "$(layout new.db)"
for round in first second; do
    mcjobs import "${logs[@]}" >/dev/null
    same "the $round import of the same logs leaves the right jobs" "$(mcjobs list | sort)" "$(mcjobs list --db new.db | sort)"
done

# hold DATABASE: locks it until `release`.
hold() {
    coproc sqlite3 "$1"
    echo 'BEGIN EXCLUSIVE; SELECT 1;' >&"${COPROC[1]}"
    read -r <&"${COPROC[0]}"
}
release() { echo .quit >&"${COPROC[1]}" && wait; }
until_said() { for _ in {1..600}; do grep -q 'in use by an import.*waiting' "$1" && return; sleep 0.1; done; return 1; }
hold mcjobs.db
mcjobs list >listed 2>said &
mcjobs import log 2>also-said &
importer=$!
check 'a command that waits says so' until_said said
check 'an import too' until_said also-said
kill $importer
wait $importer
same 'which a signal ends' $? 143
release
same 'the other goes on afterwards' "$(sort listed)" "$(mcjobs list --db new.db | sort)"
done_testing
