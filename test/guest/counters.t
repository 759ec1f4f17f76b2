#!/bin/bash
# The processor's counters, through perf_event_open. test/site/counters-*.t have other processors.
# arch: arm64
# shares: jobs
. "${0%/*}/counters.sh"

check_counters counters
release_lwk
done_testing
