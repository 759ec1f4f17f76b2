#!/bin/bash
# An instance holds one user's data at a time. Users who trust each other share its memory fairly.
# vm: --mem 512
# shellcheck disable=SC2154,SC2317 # start_job sets the arrays.
. "${0%/*}/admin.sh"

tenant=("$programs/tenant" --role)
secrets() { "${tenant[@]}" count_secrets "$@"; }
has_secrets() { check "$1" test "$(secrets)" -gt 4000; }
leave_secrets() { "${first_user[@]}" mcexec "${tenant[@]}" use 40; }
has_no_secret() { [[ $(secrets) == 0 ]]; }

# mcreboot.sh would give the memory back to Linux in between.
reboot_lwk() {
    ihkosctl 0 shutdown && ihkosctl 0 assign cpu 2-3 && ihkosctl 0 assign mem 64M@0 &&
        ihkosctl 0 load "$image" && ihkosctl 0 boot >&2 && return
    bail_out 'the LWK did not boot again'
}

cd "$(mktemp -d)" && chmod 777 . && mkfifo -m 666 pipe || exit

"${tenant[@]}" use 256
boot_with 64M@0
same 'memory comes from Linux with nothing in it' "$(secrets)" 0

start_job first "${first_user[@]}" mcexec -n 2 "${tenant[@]}" hold 1
refusal="mcexec: another user has a job on this LWK (pid ${first[0]})*--trust-users*status 1"
matches "another user's job is refused, with the cause and the cure" "$(outcome "${other_user[@]}" mcexec -n 2 true)" "$refusal"
matches "so is root's" "$(outcome mcexec -n 2 true)" "$refusal"
check "the same user's is not" "${first_user[@]}" mcexec -n 2 true
end_job first

leave_secrets
"${first_user[@]}" mcexec true
has_secrets 'nothing is wiped between the jobs of one user'
"${other_user[@]}" mcexec true
same "all is wiped before another user's" "$(secrets)" 0

mcexec "${tenant[@]}" use_as_nobody 40
has_secrets "root's job leaves another user's data"
mcexec true
same "which is wiped even before root's next" "$(secrets)" 0

free_at_first=$(free_bytes)
exec {pipe}<>pipe
"${first_user[@]}" mcexec "${tenant[@]}" pin_sparsely 32 >&"$pipe"
"${other_user[@]}" mcexec true
same 'of large pages, only the parts that a pipe holds are kept' "$(secrets)" 16
same 'and the LWK does not map them' "$(secrets mapped)" 0
check 'the next user has all the rest' "${other_user[@]}" mcexec "${tenant[@]}" populate 56
same 'the pipe has what was put in it' "$(head -c 128 <&"$pipe" | od -An -v -tx8 -w8 | uniq -c | xargs)" '16 5ec2e75ec2e75ec2'
check 'the pages come back as zeros' eventually has_no_secret
check 'and can be used' "${other_user[@]}" mcexec "${tenant[@]}" use 56
mcexec true
check_all_is_back 'the tables that hid them are free when the instance next changes hands' "$free_at_first"

leave_secrets
reboot_lwk
"${first_user[@]}" mcexec true
has_secrets 'a reboot by one user wipes nothing'
reboot_lwk
reboot_lwk
"${other_user[@]}" mcexec true
same "what earlier boots left is wiped before another user's first job" "$(secrets)" 0

mcreboot.sh -c 2-3 -m 64M@0 --trust-users >&2
start_job modest "${first_user[@]}" mcexec -n 2 "${tenant[@]}" grow 1 24
start_job greedy "${other_user[@]}" mcexec -n 2 "${tenant[@]}" hold 48 2>said
same 'with --trust-users two users share the instance' "${modest[3]} ${greedy[3]}" 'holding holding'
echo >&"${modest[1]}"
end_job modest
same 'a job within its share gets its memory' $? 0
end_job greedy
matches "at the cost of the one that is over its own" "$? $(<said)" '137 *out of memory*'

# The pinned pages and the small job are together over their user's share.
echo $((64 << 20)) >/proc/sys/fs/pipe-max-size
echo 0 >/proc/sys/fs/pipe-user-pages-soft
"${other_user[@]}" mcexec "${tenant[@]}" pin_densely 40 >&"$pipe"
start_job small "${other_user[@]}" mcexec -n 2 "${tenant[@]}" hold 1 2>said
start_job modest "${first_user[@]}" mcexec -n 2 "${tenant[@]}" grow 1 25 2>waits
echo >&"${modest[1]}"
check "a job that other users' pinned pages hold up is told why" eventually grep -q 'waiting, because .* 40 MiB pinned' waits
end_job small
matches "it is their job that is killed, though it is the smaller" "$? $(<said)" '137 *has left 39 MiB more pinned'
timeout 60 head -c $((10239 * 8)) <&"$pipe" >/dev/null
end_job modest
same 'and the other goes on when they let go' $? 0

check 'the module can be removed' mcstop+release.sh
done_testing
