#!/bin/bash
# The same binaries pass the same cases on plain Linux and on the LWK, in one guest, with more rounds.
# vm: --numa 5 --mem 5120
# timeout: 3600
. "${0%/*}/../guest/cases.sh"

export NAGI_ROUNDS=20
prepare_for_behaviour
for group in "${behaviour_groups[@]}" numa; do LAUNCH='' run_cases "$group"; done
boot_with 256M@2,256M@3,256M@4
for group in "${behaviour_groups[@]}" numa; do run_cases "$group"; done
release_lwk
done_testing
