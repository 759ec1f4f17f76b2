#!/bin/bash
# shellcheck disable=SC2086,SC2154 # The commands are words, and start_job sets the arrays.
# One process maps another's memory, with each of them on either kernel.
# shares: jobs
. "${0%/*}/attaching.sh"

same 'without the driver a call fails as open does' "$(outcome ${attaching_on[Linux]} --role exhaust_ids | grep -c 'errno ENOENT')" 1
mknod /dev/xpmem c 1 3
check 'the module loads beside another driver of /dev/xpmem' insmod "$module"
same 'and leaves it the name' "$(stat -c %t:%T /dev/xpmem) $(</sys/module/nagi/parameters/xpmem)" '1:3 N'
rmmod nagi && rm /dev/xpmem

insmod "$module"
check 'any user can use the device with no instance, up to its limit' "${first_user[@]}" ${attaching_on[Linux]} --role exhaust_ids
check "Linux can free a killed owner's memory at once" ${attaching_on[Linux]} --role reap_owner

prepare_for_behaviour
boot_with 256M@0 --trust-users
mcexec true
free_at_first=$(free_bytes)
# shellcheck disable=SC2119 # All cases.
run_in_all_pairings
check_all_is_back 'no memory is left in use' "$free_at_first"

scope=/proc/sys/kernel/yama/ptrace_scope first_scope=$(<$scope)
serve_owners LWK
check 'one fault brings 2 MiB of the LWK, for good' ${attaching_on[LWK]} --role count_attachers_entries
check 'first touches do not interrupt the owner' ${attaching_on[LWK]} --role count_owners_interrupts
echo 1 >$scope
check "Yama's rules hold" ${attaching_on[LWK]} --role obey_yama
echo "$first_scope" >$scope

start_job attacher ${attaching_on[Linux]} --role outlive_owner
ihkosctl 0 inject panic 3
end_job attacher
same "an attacher gets SIGBUS when its owner's LWK fails" "${attacher[3]} $?" 'attached 0'
stop_serving
mcstop+release.sh -R

boot_with 64M@0
serve_owners Linux
check "one fault brings 2 MiB of Linux's, for good" ${attaching_on[LWK]} --role count_attachers_entries
start_job attacher ${attaching_on[LWK]} --role outlive_owner
check "an attacher's LWK can be stopped" mcstop+release.sh -k -R
end_job attacher
relay 'Linux goes on' ${attaching_on[Linux]} the_owners_death_empties_its_attachments
stop_serving

release_lwk
check_untouched 'nothing is left behind'
done_testing
