#!/bin/bash
# Each allocation of the module, and of the LWK's boot, fails in turn, and all is unwound.
# shellcheck disable=SC2317
# shares: partitions
. "${0%/*}/admin.sh"
. "${0%/*}/neighbour.sh"

parameter=/sys/module/nagi/parameters/fail_allocation
sources=("${0%/*}"/../../{linux-driver,arch/{common,"${HOSTTYPE/aarch64/arm64}"}/driver})

# sweep WHAT STATUS STEP: runs `STEP N` for N from 1, until it makes fewer than N allocations.
sweep() {
    local number=0 left=0 status
    while ((left == 0)); do
        "$3" $((++number)) &>/tmp/output
        status=$?
        read -r left <$parameter
    done 2>/dev/null
    echo 0 >$parameter
    echo "# $1: $((number - 1)) allocations"
    same "$1 ends whichever allocation fails, and as usual when none does" "$((number > 1)) $status" "1 $2"
    check_all_is_back 'and nothing leaks' "$free_at_first"
}
run_job() { echo "$1" >$parameter && mcexec --parallel-io --record /dev/null "$admin_programs/use-driver"; }
exhaust_memory() { mcexec --far-memory 4M "$admin_programs/use-driver" exhaust "$1"; }
look_at_jobs() { echo "$1" >$parameter && mcstat; }

failed=0
until insmod "$module" fail_allocation=$((failed + 1)) 2>/dev/null || ((failed == 50)); do failed=$((failed + 1)); done
check 'the module loads after each of its allocations has failed' test $failed -gt 0 -a -e /dev/mcd0
relay administration "$admin_programs/fail-allocations" "$image"
check 'the LWK that boots at last runs a job' mcexec true

free_at_first=$(free_bytes)
sweep 'a job' 0 run_job
sweep 'a job that takes all the memory' 137 exhaust_memory
sweep mcstat 0 look_at_jobs

# Samples come at no fixed place, and would make a sweep skip others. So this stops at the first that fails.
for ((number = 1; number < 100 && $(dmesg | grep -o ' at waits.c:.*' | sort -u | wc -l) < 2; number++)); do
    echo $number >$parameter && mcexec --stats "$admin_programs/use-driver" again &>/tmp/output
    status=$?
done
echo 0 >$parameter
same 'a job goes on without a sample of its waits' "$status" 0
check_all_is_back 'and nothing leaks' "$free_at_first"

# Only a tracer is told of an exec.
for ((number = 1; number < 100 && $(dmesg | grep -c ' at starts.c:') == 0; number++)); do
    echo $number >$parameter && timeout 60 strace -o /dev/null -e trace=none mcexec "$programs/fresh" &>/tmp/output
done
echo 0 >$parameter
check_all_is_back 'nothing leaks when a traced program starts' "$free_at_first"

# Helpers need two nodes, so parallel-io.t fails their allocations. site/card-failures.t fails a card's.
grep -rnoE --include='*.c' --exclude={io_helpers.c,'card_*'} --exclude-dir=card \
    'nagi_(allocation_fails|zalloc\w*)\(' "${sources[@]}" | sed -E 's|.*/(.*):.*|\1|' | sort -u >/tmp/places
dmesg | sed -n '/io_helpers/!s/.*failing the allocation at //p' | sort -u >/tmp/reached
echo "# $(wc -l </tmp/reached) places have failed"
same 'that has reached every place where the module allocates' "$(diff /tmp/places /tmp/reached)" ''

ihkosctl 0 shutdown
relay 'a starved boot' "$admin_programs/starve-boot" "$image" /tmp/starved.img
ihkconfig 0 release mem all
matches 'a boot that fails shows the log' "$(outcome mcreboot.sh --image /tmp/starved.img -c 2)" \
    $'*panic: *too little memory*error: the LWK panicked while it started CPU 2\nstatus 1'

# The module warns as it is removed, if any of its objects is left.
check 'the module can be removed' mcstop+release.sh
check_untouched 'nothing is left behind'
done_testing
