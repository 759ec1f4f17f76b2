// Between the two kernels.
#include "kernel/hal/log.h"
#include "kernel/link/channel.h"
#include "kernel/mm/region.h"
#include "kernel/sched/clock.h"
#include "test/models/order/machine.h"

namespace nagi {
namespace {

Actor& thread() { return machine().tasks[0]; }
nagi_mailbox& mailbox() { return thread().mailbox_; }
nagi_channel& lines() { return machine().records[0].channel; }

// A new thread has its first request out, so its shadow begins with an answer.
void answer_and_wait() { linux_answer_and_take_request(1, false); }
void take_answer() { data = to_linux(thread().await_answer()); }

void take_answer_and_ask()
{
    take_answer();
    std::ignore = thread().ask(NAGI_FORWARD, {1});
}

void serve_channel()
{
    channel::serve(Cpu::current(), [](const channel::Order& order) -> Result<void> {
        data = order.args[0];
        return Errno::Invalid;
    });
}

void read_date() { data = clock::now(CLOCK_REALTIME); }

} // namespace

SCENE(a_thread_finds_an_answer_without_its_result)
{
    SHARE(mailbox().answered), SHARE(mailbox().result);
    on_linux("shadow", answer_and_wait);
    on_core(0, "thread", [] { reads(mailbox().result, 0), take_answer(); });
}

SCENE(a_shadow_finds_a_request_without_its_arguments)
{
    SHARE(mailbox().asked), SHARE(mailbox().request.args[0]);
    on_linux("shadow", [] { reads(mailbox().request.args[0], 0), answer_and_wait(); });
    on_core(0, "thread", take_answer_and_ask);
}

SCENE(a_shadow_sleeps_through_a_request)
{
    SHARE(mailbox().asked), SHARE(mailbox().shadow_asleep);
    on_linux("shadow", [] { reads(mailbox().asked, 1), answer_and_wait(); });
    on_core(0, "thread", [] { reads(mailbox().shadow_asleep, 0), take_answer_and_ask(); });
}

SCENE(a_thread_sleeps_through_its_answer)
{
    mailbox().thread_asleep = 0;
    SHARE(mailbox().answered), SHARE(mailbox().thread_asleep);
    on_core(0, "thread", [] { reads(mailbox().answered, 0), take_answer(); });
    on_linux("shadow", [] { reads(mailbox().thread_asleep, 0), answer_and_wait(); });
}

SCENE(the_driver_reads_a_mailbox_that_has_been_freed)
{
    SHARE(mailbox().dismissed), SHARE(data);
    on_linux("shadow", [] {
        reads(data, 1);
        if (data)
            linux_dismiss_thread();
    });
    on_core(0, "thread", [] {
        if (thread().is_dismissed())
            write_data();
    });
}

SCENE(a_signal_and_a_new_mask_miss_each_other)
{
    SHARE(mailbox().signal_mask), SHARE(mailbox().maybe_pending);
    on_linux("sender", linux_hear_signal);
    on_core(0, "thread", [] { reads(mailbox().maybe_pending, 0), thread().set_signal_mask(0); });
}

SCENE(a_sender_finds_a_new_mask_and_not_the_signal_that_was_held_before)
{
    SHARE(*linux_whether_signal_is_held()), SHARE(mailbox().answered), SHARE(mailbox().signal_mask);
    on_linux("shadow", [] { linux_answer_and_take_request(1, true); });
    on_core(0, "thread", [] { take_answer(), thread().set_signal_mask(0); });
    on_linux("sender", [] { reads(*linux_whether_signal_is_held(), false), linux_hear_signal(); });
}

SCENE(a_request_and_a_signal_from_a_sibling_miss_each_other)
{
    SHARE(mailbox().asked), SHARE(mailbox().signals_sent);
    on_linux("shadow", [] { reads(mailbox().signals_sent, 0), answer_and_wait(); });
    on_core(1, "sibling", [] { thread().try_send_signal(SIGUSR1); });
    on_core(0, "thread", take_answer_and_ask);
}

SCENE(a_bell_rings_before_its_request)
{
    mailbox().answered = mailbox().shadow_asleep = 1;
    SHARE(mailbox().asked), SHARE(lines().to_linux.cells[0]);
    on_core(0, "thread", take_answer_and_ask);
    on_linux("handler", [] { reads(mailbox().asked, 1), linux_answer_bell(); });
}

SCENE(a_ring_has_an_entry_without_its_slot)
{
    SHARE(lines().to_lwk.entries[0].number), SHARE(lines().to_lwk.entries[0].slot);
    on_linux("driver", [] { linux_ring(1); });
    on_core(0, "core", [] { reads(lines().to_lwk.entries[0].slot, 0), serve_channel(); });
}

SCENE(a_full_ring_overwrites_the_entry_that_is_being_read)
{
    lines().to_lwk.produced = NAGI_RING_ENTRIES;
    lines().to_lwk.entries[0].number = 1;
    SHARE(lines().to_lwk.consumed), SHARE(lines().to_lwk.entries[0].slot);
    on_core(0, "core", [] { reads(lines().to_lwk.entries[0].slot, 1), serve_channel(); });
    on_linux("driver", [] { linux_ring(1); });
}

SCENE(a_core_finds_an_order_without_its_arguments)
{
    SHARE(lines().call.asked), SHARE(lines().call.args[0]);
    on_linux("driver", [] { linux_order(1); });
    on_core(0, "core", [] { reads(lines().call.args[0], 0), serve_channel(); });
}

SCENE(the_driver_finds_an_order_done_without_its_result)
{
    SHARE(lines().call.answered), SHARE(lines().call.result);
    on_linux("driver", [] { reads(lines().call.result, 0), linux_order(1); });
    on_core(0, "core", serve_channel);
}

SCENE(the_date_changes_before_its_version)
{
    SHARE(machine().boot.clock.version), SHARE(machine().boot.clock.realtime_offset);
    on_linux("timekeeper", [] { linux_set_date(1); });
    on_core(0, "core", [] { reads(boot_record->clock.version, 0), read_date(); });
}

SCENE(the_date_changes_after_its_version)
{
    SHARE(machine().boot.clock.version), SHARE(machine().boot.clock.realtime_offset);
    on_linux("timekeeper", [] { linux_set_date(1); });
    on_core(0, "core", [] { reads(boot_record->clock.realtime_offset, 0), read_date(); });
}

SCENE(a_clock_starts_before_its_version_changes)
{
    SHARE(mailbox().clock_version), SHARE(mailbox().running_since);
    on_core(0, "thread", [] { thread().set_clock(true, 1); });
    on_linux("review", [] { reads(mailbox().clock_version, 0), linux_read_thread_clock(); });
}

SCENE(a_clock_starts_after_its_version_changes)
{
    SHARE(mailbox().clock_version), SHARE(mailbox().running_since);
    on_core(0, "thread", [] { thread().set_clock(true, 1); });
    on_linux("review", [] { reads(mailbox().running_since, 0), linux_read_thread_clock(); });
}

SCENE(the_driver_follows_a_link_that_a_new_region_had_before)
{
    constexpr PhysAddr frame{1 << 20};
    static auto& tree = *direct<RangeTree<Region>>(frame);
    static auto& region = *direct<Region>(frame + sizeof tree);
    static Region* const stray = &region + 1;
    region.range = Range::at(UserAddr{NAGI_WINDOW_START}, page_size);
    region.left = stray;
    SHARE(tree.root_), SHARE(region.left);
    on_core(0, "thread", [] { tree.insert(region); });
    on_linux("reader", [] {
        reads(region.left, reinterpret_cast<uint64_t>(stray));
        linux_read_layout(raw(frame));
    });
}

SCENE(the_log_is_overwritten_before_its_count_says_so)
{
    machine().boot.log = 1 << 20;
    SHARE(shared_log().written), SHARE(shared_log().text[0]);
    on_core(0, "core", [] { write_log("x"); });
    on_linux("reader", [] {
        reads(shared_log().written, 0);
        data = load_acquire(shared_log().text[0]);
        data = load_acquire(shared_log().written);
    });
}

} // namespace nagi
