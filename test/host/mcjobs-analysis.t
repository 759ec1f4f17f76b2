#!/bin/bash
# mcjobs report, predict, replay and charge, on logs small enough to work out by hand.
. "${0%/*}/../lib/mcjobs.sh"

price() { query .charge charge --nodes 1 "$@"; }
same 'an honest limit is cheaper' "$(for limit in 24h 3h 1.5h; do price --elapsed 1h --walltime $limit; done | xargs)" \
    '3.1 1 0.85'
same 'the length factor includes its upper edge' \
    "$(for limit in 1h 61min 24h 25h 48h 96h 97h; do query .length_factor charge --elapsed 1h --walltime $limit; done | xargs)" \
    '0.9 1 1 2 2 4 4'
same 'a short job pays for its elapsed time' "$(query .charge charge --nodes 12 --elapsed 300s --walltime 48h)" 2
same 'and a second more does not' "$(query '.charge | floor' charge --nodes 12 --elapsed 301s --walltime 48h)" 116

printf '%s\r\n' $'\xef\xbb\xbf# Prices' 'Elapsed weight = 0,5  # of the run' '[Queue]' '  GPU = "3"' '[priority]' \
    'high: 2' '[length]' '10 hours = 1' '1d = 5' >tariff
same 'a tariff changes the price' "$(price --tariff tariff --elapsed 1h --walltime 20h --queue gpu --priority high)" 75
cat >bills.csv <<'END'
id,user,queue,qos,nodes,procs,elapsed,walltime
1,ada,gpu,high,2,,1h,5h
2,ada,cpu,,1,,2h,
3,bob,cpu,,,6,1h,10h
4,bob,cpu,,1,,,10h
END
same 'users are billed' "$(query '[.charge, .unbilled, (.users[] | [.user, .charge])]' charge --tariff tariff --node-procs 4 bills.csv 2>/dev/null)" \
    '[16.2,1,["ada",13.2],["bob",3]]'
sed -n '/^version = 1/,/^\.EE/{/^\./!p}' "$project/docs/man/mcjobs.1" >documented
same "the manual's tariff is the default" "$(mcjobs charge --tariff documented bills.csv 2>&1)" "$(mcjobs charge bills.csv 2>&1)"
refused 'a misspelt setting is named' 1 "-:2: 'elapsed_wieght'" charge --tariff - bills.csv <<<$'\nelapsed_wieght = 1'
refused 'so is a line that is no setting' 1 '-:1: expected' charge --tariff - bills.csv <<<$'cheap\nversion = 1'
refused 'a newer tariff is refused' 1 'reads version 1' charge --tariff - bills.csv <<<'version = 2'
refused 'a time needs its unit' 2 'needs a unit' charge --elapsed 1h --walltime 24

cat >log.csv <<'END'
id,user,submit,start,elapsed,walltime,procs,io_bytes
1,ada,0,0,100,1000,3,1000
2,ada,50,50,300,1000,4,3000
3,bob,60,60,30,20,1,300
4,ada,100,100,200,1000,1,0
5,ada,350,350,500,1000,1,0
END
same 'a prediction uses only what had ended' "$(query '[.estimates[].moving_average]' predict --per-job log.csv)" \
    '[null,null,null,100,200]'
same 'errors stand beside those of the request' \
    "$(query '.methods[:2] | map([.method, .mean_error, .max_error])' predict log.csv)" \
    '[["request",650,800],["moving_average",200,300]]'
same 'a seed repeats' "$(mcjobs predict --seed 5 log.csv)" "$(mcjobs predict --seed 5 log.csv)"
check 'and another differs' test "$(mcjobs predict --seed 5 log.csv)" != "$(mcjobs predict --seed 6 log.csv)"

replay() { query "$1" replay log.csv --procs 4 "${@:2}"; }
same 'fcfs' "$(replay '[.jobs, .mean_wait, .max_wait, .utilisation]' --policy fcfs)" '[5,148,340,0.6194444444444445]'
same 'a sweep gives each combination' \
    "$(replay 'map([.policy, .interval, .mean_wait])' --sweep policy=fcfs,easy --sweep interval=0..1:1min)" \
    '[["fcfs",0,148],["fcfs",60,164],["easy",0,80],["easy",60,92]]'
same 'the I/O cap holds a job back' "$(replay 'map([.mean_wait, .peak_io])' --sweep io-cap=none,15B/s)" '[[80,20],[148,10]]'
same 'so does the power cap' "$(replay '[.peak_power, .over_cap]' --power-cap 0.7kW 2>/dev/null)" '[700,1]'
same 'switching off saves energy' "$(replay '.[1].energy_kwh < .[0].energy_kwh' --boot-delay 0 --sweep power-down=no,yes)" true
refused 'a cap below idle is explained' 2 '4 idle nodes draw 400 W' replay log.csv --procs 4 --power-cap 300
refused 'a sweep is checked first' 2 "'best' is not fcfs" replay absent --procs 4 --sweep policy=fcfs,best
refused 'a sweep has a limit' 2 'under 1000 steps' replay log.csv --sweep procs=1..100000:1

cat >measured.csv <<'END'
id,user,name,start,elapsed,walltime,shape,quota,io_bytes,flops,memory_bandwidth
1,<script>alert(1)</script>,<img src=x>,0,1h,2h,2x2,100GB,1GB,256G,128GB/s
2,bob,full,0,1h,2h,4,10GB,50GB,50G,10GB/s
3,bob,brief,0,9min,2h,4,100GB,0,50G,10GB/s
END
for wait in 90 10; do
    jq -nc --argjson wait $wait '{nagi_record: 1, host: "n", pid: $wait, user: "ada", job_id: "w\($wait)", start: 0,
        end: 100, cores: [1], user_seconds: (100 - $wait), linux_wait_seconds: $wait}'
done >records
report=(report measured.csv records --peak-flops 128G --peak-bandwidth 64GB/s)
same 'the report names wasteful jobs' \
    "$(query '[.measured_jobs, (.unused_disk[] | .job_id, .disk_use), (.waiting_on_linux[] | .job_id, .share_waiting)]' "${report[@]}")" \
    '[2,"1",0.0025,"w90",0.9]'
same 'and forms the groups' "$(query '[.distributions[] | select(.measure == "R_F") | .group]' "${report[@]}")" \
    '["all","under 20 GB","from 80 GB","1D","2D","low","high"]'
same 'use over time adds up' "$(query '(.use | map(.in_use) | add / length) * (.to - .from) | round' "${report[@]}")" 31160
same 'in the unit that most jobs have' "$(query .size_unit "${report[@]}")" '"nodes"'
mcjobs "${report[@]}" >/dev/null
contains 'the page has plots' "$(<report.html)" '<svg'
contains "users' text is shown" "$(<report.html)" '&#60;img src=x&#62;'
same 'and nothing runs or is fetched' "$(grep -ciE '<(script|img|link)|href=|url\(|\bnan\b' report.html)" 0
check 'a log with no jobs has a report too' mcjobs report -o empty.html - <<<id,user
refused 'the page never replaces a log' 2 'would overwrite' report log.csv -o ./log.csv

for command in import list report predict replay charge; do
    options=$(mcjobs $command --help | sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p')
    contains "$command has --json" "$options" --json
    same 'and its options are in the manual page' \
        "$(for option in $options; do grep -qF -- "${option//-/\\-}" "$project/docs/man/mcjobs.1" || echo "$option"; done)" ''
done
# shellcheck source=/dev/null
. "$project/tools/mcjobs/completion/mcjobs"
COMP_WORDS=(mcjobs replay --pow) COMP_CWORD=2
_mcjobs
same 'options complete' "${COMPREPLY[*]}" '--power-cap --power-down'
done_testing
