# shellcheck shell=bash disable=SC2016,SC2154
# The commands on a card, beside an instance of the host, and the machine that a program sees there.

same 'card: the instance has the card'\''s CPUs, and Linux keeps its own' "$(ihkosctl 0 query cpu) $(online)" '0-1 0-3'
same 'card: each device lists its own instances' "$(ihkconfig 1 get os_instances)/$(ihkconfig 0 get os_instances)" 0/
refused 'belongs to device 1' ihkconfig 0 destroy 0
refused 'belongs to device 1' mcreboot.sh --instance 0 -c 2-3 -m 64M
refused 'one at a time' mcreboot.sh --device 1 --instance new
refused 'device 1 has CPUs 0-1' mcreboot.sh --device 1 -c 2
refused 'no device 2' mcstop+release.sh --device 2
matches 'card: mcstat shows it, and the room for copies' "$(mcstat)" \
    $'*mcos0 +( )RUNNING +( )0-1 +( )everyone +( )1\n*FOR-COPIES*\n1 +( )0000:*MiB*'

# The host's four CPUs, and the binding to its last, must show nowhere.
same 'card: a program sees the card as its machine' "$(taskset -c 3 mcexec bash -c '
    cd /sys/devices/system
    echo cpu/cpu[0-9]* node/node[0-9]* "$(<cpu/online)" "$(<node/node0/cpulist)"
    grep -ohE "^(processor.*|cpu[0-9]+|Cpus_allowed_list.*)" /proc/cpuinfo /proc/stat /proc/self/status
    test -e cpu/cpu2 || nproc' 2>&1 | xargs)" \
    'cpu/cpu0 cpu/cpu1 node/node0 0-1 0-1 processor : 0 processor : 1 cpu0 cpu1 Cpus_allowed_list: 0-1 2'

start_job on_card mcexec --record /tmp/card-record taskset -c 1 sh -c 'echo ready; read -r line; exit 7'
same 'card: a boot of the host beside it takes the next number' "$(mcreboot.sh -c 2-3 -m 64M 2>/dev/null)" 1
same 'card: a program there has the host'\''s CPUs' "$(mcexec 1 "$programs/report-static")" 'LWK 2 3'
check 'card: the host is released alone' mcstop+release.sh --device 0
same 'card: Linux has its CPUs back' "$(online)" 0-3
matches 'card: mcstat -p shows a job by the card'\''s numbers' "$(mcstat -p "${on_card[0]}" -f threads)" \
    "*${on_card[0]} +( )S +( )1 * 1"
end_job on_card
same 'card: the job has lived through all that' $? 7
eventually test -s /tmp/card-record
contains 'card: its record names the card' "$(</tmp/card-record)" '"card":1,"cores":[0,1]'
