#!/bin/bash
# perf_event_open, and perf and PAPI inside a job. test/site/perf.t has their other uses.
# shares: jobs
. "${0%/*}/perf.sh"

LAUNCH='' run_cases events
boot_lwk
if [[ $LAUNCH ]]; then
    run_cases events
    run_cases metering
fi
check_tools ${LAUNCH:+"$LAUNCH"}

echo "$paranoid" >/proc/sys/kernel/perf_event_paranoid
release_lwk
done_testing
