// Linux's part in the scenes. It has one link, to one core, and one shadow.
#pragma once

#include "ihk/abi/boot.h"
#include "ihk/abi/layout.h"

// Returns the shadow's task.
void* linux_set_up(struct nagi_boot* boot, struct nagi_core_record* core, struct nagi_mailbox* mailbox);
const bool* linux_whether_signal_is_held(void);

void linux_answer_and_take_request(long result, bool holds_signal);
void linux_dismiss_thread(void);
void linux_hear_signal(void);
void linux_read_thread_clock(void);
void linux_answer_bell(void);
void linux_ring(__u32 slot);
void linux_order(__u64 argument);
void linux_set_date(__s64 offset);
void linux_read_layout(__u64 layout_at);
