#!/bin/bash
# mcjobs on the logs of each scheduler: every run is stored once, with its user and its size.
. "${0%/*}/../lib/mcjobs.sh"

cp "$project"/test/data/mcjobs/*.* .
# fields FIELDS FILE...
fields() { query "map([$1])" list "${@:2}"; }
node_hours() { query '[.users[].node_hours] | add' charge "$@"; }

same 'each run of a requeued job is billed' "$(query '[.jobs, .users[0].node_hours]' charge requeued.sacct)" '[4,52]'
cp "$project/test/data/mcjobs/version-1/hourly.sacct" .
for run in 3 1 2; do sed -n "1p; $((run + 1))p" hourly.sacct | mcjobs import - >/dev/null; done
same 'also if they lie whole hours apart, in separate exports' "$(node_hours)" 3
mcjobs import --timezone Europe/Berlin hourly.sacct >/dev/null
same 'another time zone moves each of them' "$(query 'map(.start % 86400 / 3600) | sort' list)" '[7,8,9]'
same 'the runs need no Submit' "$(cut -d'|' -f1,2,4- hourly.sacct | node_hours -)" 3
same 'nor Elapsed, even if the last is cancelled in the queue' \
    "$(sed '$s/00|[^|]*|/00|None|/; s/COMPLETED/CANCELLED/' hourly.sacct | cut -d'|' -f1-5,7- | fields .elapsed -)" '[[3600],[3600],[0]]'
refused 'but some time' 1 '-:3: the job ran more than once' charge - < <(cut -d'|' -f1,2,6- hourly.sacct)
jq -nr '"JobID|User|Start|Elapsed|NNodes", (range(6000) | "7|ann|\(1740988800 + . * 3600 | todate)|00:01:00|1")' >cron
same "cron's thousands of runs of one id are billed" "$(node_hours cron)" 100

header='JobID|User|Submit|Start|End|Elapsed|NNodes|State'
printf '%s\n' "$header" '8|ann|2025-01-30T00:00:00|2025-01-31T00:00:00|2025-02-01T00:00:00|1-00:00:00|1|RUNNING' >january
printf '%s\n' "$header" '8|ann|2025-01-30T00:00:00|2025-02-01T00:00:00|2025-02-01T06:00:00|06:00:00|1|COMPLETED' >february
same 'exports made with --truncate give the whole run' \
    "$(fields .elapsed january february january february) $(fields .elapsed february january)" '[[108000]] [[108000]]'
same 'a start that Slurm has moved is no such part' "$(sed 's/02-01T00:00:00/02-01T00:00:07/' february | fields .elapsed january -)" '[[21600]]'
same "a federation's revoked copy is free" "$(sed s/COMPLETED/REVOKED/ february | node_hours -)" 0

same 'a bar before the names' "$(fields '.user, .account, .name' bar-before-names.sacct)" '[["ann","chem","a"],["ann","chem","b"]]'
refused 'which needs another job to show whose they are' 1 "-:2: a '|' in its text" list - < <(sed 2d bar-before-names.sacct)
same 'a bar in the constraints' "$(fields .user bar-in-constraints.sacct)" '[["ann"],["ann"]]'
same 'a carriage return in a name' "$(fields '.user, .name' return-in-name.sacct)" '[["ann","relax"],["ben","md"]]'
same 'which forges no line' "$(printf 'JobID|User|Elapsed|JobName\n1|ann|00:01:00|x\r2|ben|99:00:00|y\n' | fields .user - 2>/dev/null)" '[["ann"]]'
same 'lines in a command' "$(fields .user lines-in-command.sacct)" '[["ann"],["ben"]]'
same "the steps give the job's memory" "$(fields .memory_bytes steps.sacct)" '[[2147483648]]'
same 'the plot of use leaves out a suspension' \
    "$(query '[.hours_used, ((.use | map(.in_use) | add / length) * (.to - .from) / 3600 | round)]' report suspended.sacct)" '[64,64]'
same 'so does the bill, without Elapsed' "$(cut -d'|' -f1-5,7- suspended.sacct | node_hours -)" 2

wanted='[["61","ann","REQUEUED",2,64,4,14400,14400,null,null],["61","ann","COMPLETED",2,64,4,14400,14400,2147483648,181],'
wanted+='["62_0","ben","FAILED",1,8,0,3600,null,null,null],["64+1","ben","CANCELLED",1,1,null,0,3600,null,null]]'
slurm='.job_id, .user, .state, .nodes, .procs, .gpus, .elapsed, .walltime, .memory_bytes, .cpu_seconds'
for file in sacct-*.json; do same "$file" "$(fields "$slurm" "$file")" "$wanted"; done
for filter in . .jobs '.jobs[]'; do same "after jq $filter" "$(jq "$filter" sacct-25.05.json | fields "$slurm" -)" "$wanted"; done
same 'several exports in one file' "$(cat sacct-*.json | fields "$slurm" -)" "$wanted"
same 'one line may hold them all' "$(jq -c '.jobs[].script = "x" * 9000000' sacct-25.05.json | fields "$slurm" -)" "$wanted"
same 'an export of a quiet day' "$(jq '.jobs = []' sacct-25.05.json | fields .job_id -)" '[]'
refused 'an export that is cut short' 1 '-:9: bad JSON' list - < <(head -n 9 sacct-25.05.json)
refused 'or that failed' 1 'sacct failed' list - < <(jq '.errors = [{error: "timeout"}]' sacct-25.05.json)
printf '%s\n' "$header" '62_0|ben|2025-03-03T08:00:00|2025-03-03T08:00:00|2025-03-03T10:00:00|01:00:00|1|FAILED' >text
for options in '--timezone UTC' '--timezone Asia/Kolkata' '--cluster ours'; do
    rm mcjobs.db
    mcjobs import "${options% *}" "${options#* }" text >/dev/null
    same "JSON finds the job that text stored with $options" "$(query .jobs import sacct-25.05.json)" 4
done

same "Torque's ranges" "$(fields '.nodes, .procs' torque-ranges.log)" '[[2,32],[1,4]]'
same "Torque's nodect" "$(fields '.nodes, .procs' torque-nodect.log)" '[[1,24]]'
same "PBS's earlier run and its project" "$(query '.accounts | map([.account, .node_hours])' charge --by account pbs-rerun.log)" '[["fusion",22]]'
for day in 1 2 1 2; do mcjobs import --db torque.db torque-rerun-day$day.log >/dev/null; done
same "Torque's earlier run, from the day before" "$(fields '.state, .elapsed, .procs, .gpus' --db torque.db)" \
    '[["REQUEUED",18000,8,2],["COMPLETED",3600,8,2]]'
contains 'which must be there' "$(mcjobs list torque-rerun-day2.log 2>&1)" 'log:1: the start of this run is in an earlier log'
same "a carriage return in PBS's name" "$(sed 's/jobname=c/&\r/' torque-nodect.log | fields '.name, .procs' -)" '[["c",24]]'

same LSF "$(fields '.job_id, .account, .nodes, .procs, .gpus, .elapsed, .walltime' lsb.acct lsb.acct)" \
    '[["41","chem",2,32,4,3600,14400],["42[1]","bio",1,2,0,3600,null],["42[2]","bio",1,2,0,3600,null],["42[1]","bio",1,2,0,3600,null],["42[1]","bio",null,2,0,0,null],["43","default",1,1,0,1800,null]]'
same 'with its texts and usage' "$(query '.[0] | [.user, .name, .state, .cpu_seconds, .memory_bytes]' list lsb.acct)" \
    '["ann","md \"big\" run","COMPLETED",110,4194304]'
refused 'a record that is cut short' 1 '-:1: the record is cut short' list - < <(head -n 1 lsb.acct | cut -d' ' -f1-20)

wanted='[["51","chem","COMPLETED",2,32,2,7200,14400,7200],["52[1]","bio","REQUEUED",1,1,0,3600,null,3500],'
wanted+='["52[2]","bio","COMPLETED",1,1,0,3600,null,3500],["52[1]","bio","FAILED",1,1,0,3600,null,3500]]'
same 'Grid Engine' "$(fields '.job_id, .account, .state, .nodes, .procs, .gpus, .elapsed, .walltime, .cpu_seconds' grid-engine.accounting)" "$wanted"
same 'threads share a node' "$(grep binding grid-engine.accounting | sed 's/:mpi:/:smp:/' | node_hours -)" 2
same 'its JSON' "$(mcjobs list grid-engine.jsonl)" "$(mcjobs list grid-engine.accounting)"
same "and Univa's milliseconds" "$(sed -E 's/:(17[0-9]{8})/:\1000/g' grid-engine.accounting | mcjobs list -)" "$(mcjobs list grid-engine.accounting)"

same 'an exponent among decimal commas' "$(fields .elapsed exponent.csv)" '[[1200],[600]]'
same 'a row of units' "$(fields '.elapsed, .walltime' units-row.csv)" '[[5400,7200]]'
same '-1 is unknown' "$(fields .energy unknown-energy.csv)" '[[null],[null]]'
same "Batsim's own columns" "$(fields '.procs, .start, .elapsed, .walltime' batsim.csv 2>/dev/null)" '[[4,5,20.5,100],[2,null,null,null]]'
same 'SWF with more columns' "$(fields .procs extra-columns.swf)" '[[8],[4]]'
same 'even of many commas' "$(sed "s/\$/ $(seq -s, 20)/" extra-columns.swf | fields .procs -)" '[[8],[4]]'

for start in 1741000000 1741200000; do
    jq -nc --argjson start $start '{nagi_record: 1, host: "n", pid: 1, user: "ann", job_id: "9", $start, end: ($start + 60)}'
done >records
printf '%s\n' "$header" '9|ann|2025-03-03T00:00:00|2025-03-03T00:00:00|2025-03-07T00:00:00|4-00:00:00|1|COMPLETED' >long
same 'records that lie days apart join their job' "$(fields '.ranks, .elapsed' records long)" '[[2,345600]]'
done_testing
