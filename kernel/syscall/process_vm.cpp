// Copies between two LWK address spaces, as MPI ranks do for large messages. Anything unusual, an error
// included, is left to Linux, which starts again and reaches the same memory through the windows.
#include "kernel/mm/zeros.h"
#include "kernel/process/peers.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr uint64_t most_vectors = 1024;
constexpr size_t most_bytes = size_t{1} << 30;

class Cursor {
public:
    Cursor(UserPtr<const IoVector> vectors, uint64_t count) : next_(vectors), left_(count) {}

    // Empty at the end.
    Result<Range> range()
    {
        for (; current_.empty() && left_ > 0; left_--, next_ = next_ + 1) {
            const IoVector vector = TRY(next_.read());
            if (!arch::is_user_range(vector.start, vector.size))
                return Errno::Fault;
            current_ = Range::at(vector.start, vector.size);
        }
        return current_;
    }
    void advance(size_t size) { current_.start += size; }

private:
    UserPtr<const IoVector> next_;
    uint64_t left_;
    Range current_;
};

bool is_ready(Entry entry, Access access)
{
    return entry.allows(access) && entry.may_be_cached() && !entry.is_mirror();
}

// The lock of the peer's pages keeps the frame from being freed, so we must not fault.
size_t copy_leaf(Pages::Leaf leaf, Range local, Range remote, Access access)
{
    Entry entry = leaf.slot->load();
    if (entry.is_zero()) {
        entry = zeros::entry(PageSize::Small, {});
        leaf.range = Range::around(remote.start, page_size);
    } else if (access == Access::Write && entry.bits() != entry.written().bits()) {
        leaf.slot->update([](Entry old) { return old.written(); });
    }
    const size_t size = std::min({local.size(), (remote & leaf.range).size(), large_page_size});
    void* const theirs = direct(entry.address() + (remote.start - leaf.range.start));
    const bool copied = access == Access::Read ? arch::try_copy_out(local.start, theirs, size)
                                               : arch::try_copy_in(theirs, local.start, size);
    return copied ? size : 0;
}

// Copies at most one of the peer's pages. Any number of processes can do so at once, if the page is there.
Result<size_t> copy_page(AddressSpace& peer, Range local, Range remote, Access access)
{
    {
        const auto pages = peer.pages.share();
        if (const Pages::Leaf leaf = pages->table.find(remote.start); is_ready(leaf.slot->load(), access))
            return copy_leaf(leaf, local, remote, access);
    }
    if (!nagi_can_afford_fault(&peer.record()))
        return Errno::Remote;
    const auto pages = peer.pages.lock();
    TRY(pages->resolve(remote.start, access, {}));
    return copy_leaf(pages->table.find(remote.start), local, remote, access);
}

// Fault: no page was missing, so something else, such as a protection key, is in the way.
Result<void> fault_in(Thread& self, Range range, Access access)
{
    Result<void> outcome = Errno::Fault;
    for (UserAddr at = align_down(range.start); at < range.end; at += page_size) {
        if (!self.space().pages.share()->table.find(at).slot->load().allows(access))
            TRY(outcome = self.space().handle_fault(self, at, access));
    }
    return outcome;
}

Result<long> copy(Thread& self, int pid, Cursor local, Cursor remote, Access access)
{
    const auto peer = TRY(find_peer(self, pid));
    if (peer->has_far_memory() || self.space().has_far_memory())
        return Errno::Remote;
    size_t total = 0;
    while (total <= most_bytes) {
        const Range here = TRY(local.range()), there = TRY(remote.range());
        if (here.empty() || there.empty())
            return total;
        const size_t size = TRY(copy_page(*peer, here, there, access));
        if (size == 0)
            TRY(fault_in(self, Range::at(here.start, std::min({here.size(), there.size(), large_page_size})),
                         access == Access::Read ? Access::Write : Access::Read));
        local.advance(size);
        remote.advance(size);
        total += size;
        TRY(self.between_steps());
    }
    return Errno::TooBig;
}

Result<long> transfer(Thread& self, int pid, Cursor local, Cursor remote, bool is_usual, Access access)
{
    const auto copied = is_usual ? copy(self, pid, local, remote, access) : Errno::Invalid;
    return copied ? copied : forward(self);
}

} // namespace

Result<long> sys_process_vm_readv(Thread& self, int pid, UserPtr<const IoVector> local, uint64_t local_count,
                                  UserPtr<const IoVector> remote, uint64_t remote_count, uint64_t flags)
{
    return transfer(self, pid, {local, local_count}, {remote, remote_count},
                    flags == 0 && std::max(local_count, remote_count) <= most_vectors, Access::Read);
}

Result<long> sys_process_vm_writev(Thread& self, int pid, UserPtr<const IoVector> local, uint64_t local_count,
                                   UserPtr<const IoVector> remote, uint64_t remote_count, uint64_t flags)
{
    return transfer(self, pid, {local, local_count}, {remote, remote_count},
                    flags == 0 && std::max(local_count, remote_count) <= most_vectors, Access::Write);
}

} // namespace nagi
