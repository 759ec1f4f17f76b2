#!/bin/bash
# mcjobs import and list: joining sources, importing twice, and failing cleanly.
. "${0%/*}/../lib/mcjobs.sh"

cat >sacct <<'END'
JobID|JobIDRaw|User|Submit|Start|End|Elapsed|Timelimit|NNodes|NCPUS|TotalCPU|State|JobName
7_1|8|ada|2024-03-01T10:00:00|2024-03-01T10:05:00|2024-03-01T11:05:00|01:00:00|02:00:00|2|8|00:01.500|COMPLETED|=1+1
7_1.0|8.0||2024-03-01T10:05:00|2024-03-01T10:05:00|2024-03-01T11:05:00|01:00:00||2|8|00:01.500|COMPLETED|step
9|9|bob|2024-03-01T10:00:00|2024-03-01T12:00:00|2024-03-01T12:00:30|00:00:30|01:00:00|1|4|00:00:00|FAILED|a, "b";@c
END
printf '%s\n' job_id,disk_quota_gb,r_f 8,20,0.5 >measurements.csv
printf '%s\n' 8,20240301100459,9e9 8,20240301100500,7571792 8,20240301103000,307 8,20240301110500,123575 \
    8,20240301110501,9e9 99,20240301103000,9e9 >reads
echo 8,20240301103000,50 >writes

# record HOST PID [MORE]
record() {
    jq -nc --arg host "$1" --argjson pid "$2" '{nagi_record: 1, $host, $pid, user: "ada", start: 1709287510.5,
        end: 1709291000.5, cores: [2, 3], user_seconds: 100, system_seconds: 1, exit_code: 0}'" + {${3:-}}"
}
{
    record n1 10 'job_id: "8"'
    record n1 11 'job_id: "8", cores: [3, 4]'
    record n2 10 'job_id: "8", exit_code: 1'
    record n2 12
} >records

same 'steps are not jobs' "$(query '.files[0] | [.added, .skipped]' import sacct)" '[2,1]'
everything=(sacct measurements.csv records --io-read reads --io-write writes)
check 'all kinds import together' mcjobs import "${everything[@]}"
same 'samples between start and end give the rates' \
    "$(query '.[0] | [(.read_mean * 100 | round / 100), .read_max, .write_mean]' list)" '[2565224.67,7571792,50]'
same 'the sources join by either id' "$(query '.[0] | [.job_id, .elapsed, .ranks, .cpu_seconds, .disk_quota]' list)" \
    '["7_1",3600,3,303,20000000000]'
same 'ranks alone make a job, and so does a record with no id' \
    "$(query 'map([.ranks, .nodes, .procs, .elapsed, .state])' list records)" \
    '[[3,2,5,3490,"FAILED"],[1,1,2,3490,"COMPLETED"]]'
for file in measurements.csv records sacct; do mcjobs import --db reversed.db "$file" >/dev/null; done
mcjobs import --db reversed.db --io-write writes --io-read reads >/dev/null
same 'the order of imports does not matter' "$(mcjobs list --db reversed.db | sort)" "$(mcjobs list | sort)"

cp mcjobs.db before.db
same 'a second import finds nothing new' "$(query '[.files[] | .added + .updated] | add' import "${everything[@]}")" 0
check 'and changes no byte' cmp mcjobs.db before.db

same 'CSV holds no formula' "$(mcjobs list sacct | grep -oE ",'=1\+1,|;'@c")" ",'=1+1,"$'\n'";'@c"
same 'CSV reads back' "$(mcjobs list | mcjobs list --json -)" "$(mcjobs list --json)"
same 'jobs can be chosen' "$(query 'map(.job_id)' list --from '2024-03-01 12:00' --user bob)" '["9"]'

printf '%s\n' id,submit,elapsed,state 1,2024-03-01,50,REQUEUED '1,2024-03-01 00:10,70,COMPLETED' \
    1,2025-03-01,70,COMPLETED >reused
same 'an id can be used again' "$(query .jobs import --db reused.db reused)" 3
same 'another time zone corrects the jobs' "$(query .jobs import --db reused.db --timezone Asia/Tokyo reused)" 3
refused 'a reused id needs a time' 1 '3 jobs have the id' import --db reused.db - <<<$'id,nodes\n1,4'
printf '%s\n' id,submit,elapsed,state 1,2024-03-01,5,RUNNING >running
printf '%s\n' id,submit,elapsed,state 1,2024-03-01,9,COMPLETED >ended
same 'an ended job stays ended' "$(query 'map([.state, .elapsed])' list running ended running)" '[["COMPLETED",9]]'

printf '%s\n' job_id,user,nodes 20,ada,1 21,bob,many >bad.csv
refused 'a bad line has its file, line and cause' 1 "bad.csv:3: nodes: 'many' is not a number" import bad.csv
refused 'a missing file is named' 1 'absent: No such file' import ended absent
refused 'a gzip file must be whole' 1 'cut short' import - < <(gzip <sacct | head -c -9)
refused 'a line has a limit' 1 'longer than 16 MiB' import - < <(tr '\0' x </dev/zero)
check 'none of these changed the database' cmp mcjobs.db before.db
same '--skip-bad takes the rest' "$(query '.files[0] | [.added, .bad_lines]' import --db x.db --skip-bad bad.csv 2>/dev/null)" '[1,1]'

# Feeds an import until it has had to write to the database, and then sends the signal.
interrupt() {
    local feed pid status=0 batch=0 name
    printf -v name '%04000d' 0
    rm -f pipe && mkfifo pipe
    mcjobs import pipe &
    pid=$!
    exec {feed}>pipe
    echo job_id,name >&$feed
    while cmp -s mcjobs.db before.db; do seq -f "$((++batch))%04g,$name" 5000 >&$feed || break; done
    kill "-$1" $pid
    exec {feed}>&-
    wait $pid || status=$?
    echo $status
}
same 'SIGTERM ends an import' "$(interrupt TERM 2>/dev/null)" 143
check 'which undoes its work' cmp mcjobs.db before.db
same 'SIGKILL ends an import' "$(interrupt KILL 2>/dev/null)" 137
same 'which the next command undoes' "$(query length list)" 3
check 'to the byte' cmp mcjobs.db before.db

for n in 1 2 3 4; do { echo id,user && seq -f "$n%04g,ada" 500; } | mcjobs import --db shared.db - >/dev/null & done
wait
same 'imports can run at once' "$(query length list --db shared.db)" 2000

same 'the schema has a version' "$(sqlite3 mcjobs.db 'PRAGMA user_version')" 3
same 'and version 3 has these columns' "$(sqlite3 -header mcjobs.db 'SELECT * FROM jobs' | head -n 1 | cksum)" '4054752134 394'
work() { jq -nc "{nagi_record: 1, host: \"n\", user: \"ada\", job_id: \"7\", start: 0, end: 10} + {$1}"; }
work 'pid: 1, float_operations: 3e9, memory_read_bytes: 1e9' | mcjobs import --db work.db - >/dev/null
rates() { sqlite3 work.db 'SELECT flops, memory_bandwidth FROM jobs'; }
same 'a record gives FLOPS and memory bandwidth' "$(rates)" '300000000.0|100000000.0'
work 'pid: 2, float_operations: 1e9' | mcjobs import --db work.db - >/dev/null
same 'ranks add up, unless one was not counted' "$(rates)" '400000000.0|'
sqlite3 work.db 'DROP VIEW jobs; CREATE VIEW jobs AS SELECT 1; ALTER TABLE recorded DROP operations;
    ALTER TABLE recorded DROP memory_read_bytes; PRAGMA user_version = 2'
work 'pid: 3' | mcjobs import --db work.db - >/dev/null
same 'an import migrates version 2' "$(sqlite3 work.db 'PRAGMA user_version; SELECT ranks FROM jobs' | xargs)" '3 3.0'
sqlite3 x.db 'PRAGMA user_version = 4'
refused 'a newer schema is refused' 1 'schema version 4' import --db x.db sacct
sqlite3 other.db 'CREATE TABLE mine (x)'
refused "so is another program's database" 1 'not made by mcjobs' import --db other.db sacct
refused 'and a file that is none' 1 'not a database' import --db sacct sacct
refused 'reading makes no database' 1 'no database absent.db' list --db absent.db
same 'a full output is an error' "$(mcjobs list 2>/dev/null >/dev/full || echo $?)" 1
done_testing
