#!/bin/bash
# The long form of the guest test.
# timeout: 3600
# kernels: 6.12
. "${0%/*}/../guest/cases.sh"

use_disk
boot_with 384M@0
compare_transcripts 1 200
release_lwk
done_testing
