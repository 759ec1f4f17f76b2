// Calls the module's own object files. A function of Linux's does nothing here, so it orders nothing.
#include <linux/timekeeper_internal.h>

#include "linux-driver/job/serve.h"
#include "linux-driver/job/signals.h"
#include "linux-driver/link/layout.h"
#include "linux-driver/link/mailbox.h"
#include "test/models/order/linux.h"

void stage_pause(void);

static union {
    struct nagi_lwk lwk;
    char with_channel[sizeof(struct nagi_lwk) + sizeof(struct nagi_channel_end)];
} room;
static struct nagi_link* const link = &room.lwk.link;
static struct task_struct task;
static struct nagi_space space = {.lwk = &room.lwk};
static struct nagi_shadow shadow = {.space = &space};
static volatile u64 outcome;

void schedule(void) { stage_pause(); }

void* linux_set_up(struct nagi_boot* boot, struct nagi_core_record* core, struct nagi_mailbox* mailbox)
{
    link->boot = boot;
    link->core_count = 1;
    link->aperture = NAGI_DIRECT_MAP; // So both kernels have the same address for a frame.
    link->span = U64_MAX;
    link->channels[0] = (struct nagi_channel_end){.record = core, .near = &core->channel, .link = link};
    nagi_clock_start(link);
    shadow.endpoint = (struct nagi_endpoint){link, mailbox, mailbox, mailbox, .task = &task};
    nagi_signals_init(&shadow);
    shadow.signals.maybe_pending = 0;
    return &task;
}

const bool* linux_whether_signal_is_held(void) { return &shadow.signals.is_held; }

void linux_answer_and_take_request(long result, bool holds_signal)
{
    nagi_shadow_serve(&shadow, NULL, result, holds_signal);
}

void linux_dismiss_thread(void) { nagi_dismiss_thread(&shadow.endpoint); }
void linux_hear_signal(void) { shadow.signals.listener.func(&shadow.signals.listener, 0, 0, NULL); }
void linux_read_thread_clock(void) { outcome = nagi_thread_run_ns(&shadow.endpoint); }

void linux_answer_bell(void)
{
    u32 slots[NAGI_BELL_CELLS];

    if (nagi_bell_take(&link->channels[0].near->to_linux, slots))
        outcome = nagi_has_request(&shadow.endpoint);
}

void linux_ring(u32 slot) { nagi_ring(link, 0, slot); }
void linux_order(u64 argument) { nagi_call(link, 0, &(struct nagi_order){.args = {argument}}); }

void linux_set_date(s64 offset)
{
    static struct timekeeper keeper;

    keeper.offs_real = offset;
    link->clock_listener.notifier_call(&link->clock_listener, true, &keeper);
}

void linux_read_layout(u64 layout_at)
{
    struct nagi_space_record record = {.layout_at = layout_at};
    const struct nagi_remote remote = {.link = link, .record = &record};
    struct nagi_layout_region region;

    nagi_read_region(&remote, 0, &region);
}
