# shellcheck shell=bash disable=SC2154
# A sample of each way in which memory and signals cross the link. test/site/card-behaviour.t has all cases.
run_cases mappings private_mapping_is_copied_by_fork
run_cases tracing a_breakpoint_in_the_text_strikes_in_the_tracee_alone
run_cases sharing process_vm_reaches_every_kind_of_memory
run_cases signals
check 'memory is paged to the host and back' mcexec -n 2 --far-memory 256M "$programs/far" --role fill 256
