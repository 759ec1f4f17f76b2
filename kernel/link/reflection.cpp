// A thread on a card writes to its mailbox's reflection, and reads nothing there.
#include <cstddef>

#include "kernel/link/channel.h"
#include "kernel/link/linked_task.h"
#include "kernel/sched/core.h"

namespace nagi {
namespace {

// A copy by bytes would be one transaction for each.
void post_words(void* to, const void* from, size_t size) { arch::copy_pages(to, from, align_up(size, 8)); }

} // namespace

[[gnu::noinline]] void LinkedTask::reflect_request()
{
    constexpr size_t facts_size = offsetof(nagi_mailbox, registers) - offsetof(nagi_mailbox, slot);
    const nagi_space_record& space = *direct<nagi_space_record>(PhysAddr{mailbox_.shared});
    nagi_mailbox& other = reflection();
    post_words(&other.slot, &mailbox_.slot, facts_size);
    if (!may_share_locks_ && mailbox_.robust_list != 0)
        other.robust_list = 0;
    // The driver cannot take these itself. A sibling that comes later finds the request out.
    other.signals_sent = std::atomic_ref(mailbox_.signals_sent).exchange(0);
    other.crossing.resident = space.resident;
    other.crossing.peak_resident = space.peak_resident;
    other.thread_asleep = 0;
    other.request = mailbox_.request;
    post_words(&other.payload, &mailbox_.payload, nagi_request_size(mailbox_.request.operation));
    store_release(other.asked, mailbox_.asked);

    has_rung_ = load_acquire(mailbox_.shadow_asleep) != 0;
    if (has_rung_)
        channel::ring_doorbell(Core::current(), mailbox_.slot);
}

[[gnu::noinline]] void LinkedTask::reflect_sleep()
{
    store_release(reflection().thread_asleep, 1);
    if (!has_rung_ && load_acquire(mailbox_.crossing.heard) != mailbox_.asked)
        channel::ring_doorbell(Core::current(), mailbox_.slot);
}

[[gnu::noinline]] void LinkedTask::reflect_answer_taken()
{
    store_release(reflection().crossing.taken, mailbox_.asked);
}

} // namespace nagi
