#!/bin/bash
# A memory limit of the first version of cgroups binds too. Debian's later kernels have none.
# kernels: 6.1
# The shape of other-kernels.t, so that 6.1 boots once.
# vm: --numa 2 --mem 8192 --append nokaslr
. "${0%/*}/cases.sh"

stop_randomising
mkdir /tmp/v1
mount -t cgroup -o memory none /tmp/v1 || bail_out 'no such cgroups'
mkdir -p /tmp/v1/job/rank
echo 48M >/tmp/v1/job/memory.limit_in_bytes
use() { outcome sh -c 'echo $$ >/tmp/v1/job/rank/cgroup.procs && exec "$@"' - mcexec "$programs/tenant" --role use "$1"; }

boot_with 128M@0
same 'a job within the limit runs' "$(use 42)" 'status 0'
matches 'one beyond it is killed' "$(use 54)" '*limit of 48 MiB (/job/memory.limit_in_bytes) is exceeded*status 137'
release_lwk
done_testing
