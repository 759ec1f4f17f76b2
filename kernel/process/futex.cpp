#include "kernel/process/futex.h"

#include <asm/unistd.h>
#include <linux/futex.h>

#include "kernel/process/futex_wait.h"

namespace nagi {
namespace {

// Bit 0 of a link says that the lock inherits priority.
struct RobustHead {
    uint64_t first;
    int64_t word_offset;
    uint64_t pending;
};

Result<void> wake_one(Thread& self, UserAddr address)
{
    const Futex futex = TRY(Futex::at(self.space(), address, false));
    if (futex.in_linux)
        return self.perform(__NR_futex, {raw(address), FUTEX_WAKE, 1}).error();
    futexes::wake(self, futex, 1);
    return {};
}

// Linux itself wakes the waiters of a lock that inherits priority, when the shadow ends.
Result<void> release_lock(Thread& self, uint64_t link, int64_t word_offset, bool is_pending)
{
    const bool inherits = link & 1;
    const UserAddr word{(link & ~uint64_t{1}) + word_offset};
    if (!is_aligned(word, sizeof(uint32_t)))
        return Errno::Invalid;
    uint32_t value = TRY(UserPtr<const uint32_t>(word).read());
    for (uint32_t expected = ~value; value != expected;) {
        const int owner = value & FUTEX_TID_MASK;
        if (is_pending && !inherits && owner == 0)
            return wake_one(self, word); // It may have died between an unlock and its wake-up.
        if (owner != self.tid())
            return {};
        expected = value;
        if (!arch::compare_exchange_user(word, &value, (expected & FUTEX_WAITERS) | FUTEX_OWNER_DIED))
            return Errno::Fault;
    }
    return !inherits && (value & FUTEX_WAITERS) ? wake_one(self, word) : Result<void>();
}

Result<void> release_robust_locks(Thread& self, UserAddr list)
{
    const auto entry_of = [](uint64_t link) { return UserAddr{link & ~uint64_t{1}}; };
    const RobustHead head = TRY(UserPtr<const RobustHead>(list).read());
    uint64_t link = head.first;
    for (int seen = 0; entry_of(link) != list && seen < ROBUST_LIST_LIMIT; seen++) {
        auto next = UserPtr<const uint64_t>(entry_of(link)).read();
        if (entry_of(link) != entry_of(head.pending))
            TRY(release_lock(self, link, head.word_offset, false));
        link = TRY(next);
    }
    return head.pending != 0 ? release_lock(self, head.pending, head.word_offset, true) : Result<void>();
}

} // namespace

Result<Futex> Futex::at(AddressSpace& space, UserAddr address, bool is_private)
{
    if (!is_aligned(address, sizeof(uint32_t)))
        return Errno::Invalid;
    if (!arch::is_reachable(address, sizeof(uint32_t)))
        return Errno::Fault;
    address = arch::untagged(address);
    if (is_private)
        return Futex{address, true, false};
    const auto piece = space.pages.share()->regions.first_piece(Range::at(address, 1));
    if (!piece || piece->rights.none())
        return Errno::Fault;
    return Futex{address, false, TRY(piece->backing->shares_futex(*piece))};
}

void release_futexes(Thread& self)
{
    if (const UserAddr list = self.robust_list(); raw(list) != 0)
        std::ignore = release_robust_locks(self, list);
    self.set_robust_list({});
    self.have_linux_clear({});
    if (const UserPtr<int> tid(self.tid_to_clear); tid && tid.write(0))
        std::ignore = wake_one(self, tid.address());
}

} // namespace nagi
