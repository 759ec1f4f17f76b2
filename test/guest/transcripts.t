#!/bin/bash
# The fuzzer's seeded calls give the same on both kernels. Where Linux's releases differ, the LWK follows 6.12.
# kernels: 6.12
# shares: jobs
. "${0%/*}/cases.sh"

stop_randomising
use_disk
boot_with 384M@0
randomise
compare_transcripts 1 4
release_lwk
done_testing
