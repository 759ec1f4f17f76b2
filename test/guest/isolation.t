#!/bin/bash
# The security rules hold for an unprivileged user, beside another user's job.
# timeout: 600
# shares: partitions
. "${0%/*}/neighbour.sh"

isolation=$programs/isolation
cd "$(mktemp -d)" && chmod 777 . || exit

# Nearly all that is free, in MiB.
most_memory() { echo $(($(free_bytes) / 1048576 - 12)); }
leave_secrets() { "${first_user[@]}" mcexec "$isolation" --role leave_secrets "$(most_memory)"; }
finds_zeros() { check "$1" "${other_job[@]}" "$isolation" --role look_for_secrets "$(most_memory)"; }

export NAGI_ROUNDS=2
stop_randomising
boot_with 64M@0 --trust-users
check "a job leaves secrets in memory and registers" leave_secrets
for rank in 0 1; do
    check "the next job's registers hold none, on core $rank" env SLURM_LOCALID=$rank "${other_job[@]}" "$programs/fresh"
done
finds_zeros "nor does its memory"
leave_secrets
boot_with 64M@0 --trust-users
finds_zeros 'nor does memory after a reboot'

mkfifo -m 666 pipe && exec {pipe}<>pipe
"${other_job[@]}" "$isolation" --role pin_pages >&"$pipe"
leave_secrets
same "pages that Linux still holds after exit go to no other job" "$(timeout 60 head -c $((8 * page_size)) <&"$pipe" | tr -s p)" p
exec {pipe}<&-

start_neighbour
relay Linux "${other_user[@]}" "$isolation"
relay LWK "${other_job[@]}" "$isolation"
relay driver "${other_user[@]}" "$programs/driver"

chmod 600 /dev/mcos0
matches 'a user who may not open the device is told so' "$(outcome "${other_job[@]}" true)" \
    '*/dev/mcos0*status 1'
chown 1002 /dev/mcd0 /dev/mcos0
for command in 'ihkconfig 0 reserve cpu 1' 'ihkosctl 0 dump dump' 'ihkosctl 0 clear_kmsg'; do
    # shellcheck disable=SC2086
    matches "the devices' owner may not: $command" "$(outcome "${other_user[@]}" $command)" \
        '*@(root|CAP_SYS_ADMIN|not permitted)*status [1-9]*'
done
chmod 666 /dev/mcos0
log=$("${other_user[@]}" ihkosctl 0 kmsg)
contains 'a user can read the log' "$log" booted
same 'which holds no kernel address' "$(grep -iE '\b(0x)?ff[0-9a-f]{14}\b' <<<"$log")" ''

same "a job gets only the core that is free" "$("${other_user[@]}" mcexec "$programs/report-static")" 'LWK 3'
same "and cannot take the other" "$("${other_job[@]}" taskset -c 2,3 "$programs/report-static")" 'LWK 3'

mkdir nosuid noexec && mount -t tmpfs -o nosuid none nosuid && mount -t tmpfs -o noexec none noexec
for folder in . nosuid noexec; do install -m 4755 /usr/bin/id $folder; done
install -m 711 "$programs/report-static" unreadable
same 'a set-user-ID program gets its rights' "$("${other_job[@]}" ./id -u)" 0
same 'but not under no_new_privs' "$(setpriv --no-new-privs "${other_job[@]}" ./id -u)" 1002
same 'nor on a nosuid mount' "$("${other_job[@]}" nosuid/id -u)" 1002
matches 'a file on a noexec mount does not run' "$(outcome "${other_job[@]}" noexec/id)" '*status 126'
check 'nor can it be mapped as code' "${other_job[@]}" "$isolation" --role map_as_code noexec/id
matches 'a program that the user cannot read is not given to the LWK' \
    "$(outcome "${other_job[@]}" ./unreadable)" '@(Linux*status 0|*unreadable*status 126)'

matches 'a seccomp filter binds forwarded calls' \
    "$(outcome "$isolation" --role exec_without_mkdir "${other_job[@]}" mkdir new)" '*Read-only*status 1'
same 'a job lives in its namespaces' \
    "$("${other_user[@]}" unshare -Urpf --mount-proc mcexec sh -c 'echo $$; id -u')" $'1\n0'
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir $cgroup && echo 8 >$cgroup/pids.max
same "a cgroup's limit binds threads" \
    "$("${in_cgroup[@]}" "${other_job[@]}" "$programs/faults" --role flood_threads)" 'EAGAIN after 7 threads'
start_job spinner "${in_cgroup[@]}" "${other_job[@]}" "$programs/report-static" spin
echo 1 >$cgroup/cgroup.freeze
check 'the freezer holds a spinning job' eventually grep -qx 'frozen 1' $cgroup/cgroup.events
echo 1 >$cgroup/cgroup.kill
end_job spinner
same 'and its cgroup can be killed' $? 137

relay fuzz "${other_job[@]}" "$programs/fuzz"
relay 'fuzz with far memory' "${other_job[@]}" --far-memory 16M "$programs/fuzz" system_calls
check_neighbour
release_lwk
done_testing
