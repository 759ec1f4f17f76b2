#!/bin/bash
# One use of each thing that the module does differently on another kernel, and of each way in which it leans on Linux.
# Linux's own image cannot move, so nokaslr keeps it out of the GiB that the LWK wants.
# vm: --numa 2 --mem 8192 --append nokaslr
# kernels: 6.1 latest
. "${0%/*}/attaching.sh"

mcreboot.sh -c 1,3 -m 96M@0,1088M@1 >&2 || bail_out 'the LWK did not boot'
mcexec true
free_at_first=$(free_bytes)

relay 'LWK: huge' numactl --membind 1 mcexec "$programs/huge" a_huge_page_can_be_cut_protected_and_moved
run_cases signals read_restarts_after_two_handlers
run_cases process fork_beside_a_writing_thread filters_bind_all_calls_and_all_heirs
run_cases exec exec_from_a_second_thread exec_keeps_a_lock_on_the_program_itself
run_cases futex process_is_killed_holding_a_robust_mutex
run_cases time vdso_and_call_tell_the_same_time cpu_clocks_count_work_and_not_sleep
if [[ $HOSTTYPE == x86_64 ]]; then
    run_cases memory a_key_guards_memory_against_loads_and_calls
    watching=debug_registers_watch_a_store_and_an_instruction
else
    watching=debug_registers_watch_an_instruction_a_store_and_a_load
    run_cases processor a_length_can_wait_for_the_next_exec keys_and_their_switches_belong_to_a_thread \
        calls_take_tags_once_a_thread_allows_them mmap_guards_code_of_any_kind id_registers_read_as_on_linux
fi
run_cases memory a_watcher_supplies_missing_pages_to_loads_and_calls
run_cases mappings shared_mapping_and_file_agree truncation_takes_pages_away
run_cases sharing a_linux_process_reaches_into_ours process_vm_asks_for_the_right_each_time
run_cases tracing a_tracer_reads_and_changes_registers "$watching" \
    a_new_process_or_thread_stops_before_its_first_instruction an_exec_is_one_call_to_a_tracer
run_cases events threads_and_children_inherit_an_event a_group_counts_faults_switches_and_moves \
    samples_name_the_thread_its_code_and_its_callers overflows_raise_signals_up_to_a_limit
run_cases utility its_polling_takes_no_signal_from_the_first_thread its_calls_restart_or_fail_as_the_action_says
run_cases metering an_instance_counts_over_all_threads
run_cases silence another_process_does_not_disturb_a_core
serve_owners LWK
relay 'LWK: attaching' mcexec -n 2 "$programs/attaching" an_attachment_follows_the_owners_layout \
    an_attacher_has_no_more_rights_than_the_owner a_process_can_attach_itself a_guarded_page_makes_the_attacher_wait
stop_serving
use_disk
run_housekeeping_cases compaction_leaves_borrowed_pages_in_place reclaim_takes_only_what_is_not_borrowed
relay 'LWK: transfers' mcexec --parallel-io "$programs/transfers" vectors_keep_their_order

check 'all memory is free again' eventually has_free_bytes "$free_at_first"
ihkosctl 0 inject panic 3
check 'a panic is noticed' eventually has_status PANIC
release_lwk
check_untouched 'nothing is left behind'
done_testing
