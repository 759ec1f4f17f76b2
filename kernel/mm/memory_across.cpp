// A share in the lock of the pages keeps Linux from revoking one while it is used.
#include "kernel/mm/memory_across.h"

#include "kernel/hal/across.h"
#include "kernel/hal/user.h"

namespace nagi {
namespace {

// Empty unless the thread's protection keys allow the access.
Entry entry_for(const Pages& pages, UserAddr address, Access access)
{
    const Entry entry = address < arch::user_limit ? pages.table.find(address).slot->load() : Entry{};
    return entry.allows(Access::Read) && arch::key_allows(entry.key(), access) ? entry : Entry{};
}

PhysAddr place_of(Entry entry, UserAddr address) { return entry.address() + raw(address) % page_size; }

// Visits each run of chosen bytes that lies in one page. Returns the first for which `visit` gives false.
template <class Byte, class Visit>
std::optional<UserAddr> find_failure(UserAddr start, std::span<Byte> bytes, uint64_t chosen, Visit visit)
{
    for (size_t done = 0, size = 0; done < bytes.size(); done += std::max<size_t>(size, 1)) {
        size = std::min(bytes.size() - done, page_size - raw(start + done) % page_size);
        if (chosen != ProgramMemory::every_byte)
            size = std::min<size_t>(size, std::countr_one(chosen >> done));
        if (size != 0 && !visit(start + done, bytes.subspan(done, size)))
            return start + done;
    }
    return std::nullopt;
}

} // namespace

Errno MemoryAcross::note_miss(UserAddr address, Access access)
{
    miss = {address, access};
    return Errno::Fault;
}

Result<void> MemoryAcross::read(UserAddr from, std::span<std::byte> to)
{
    const auto pages = self_.space().pages.share();
    const auto failure = find_failure(from, to, every_byte, [&](UserAddr at, std::span<std::byte> part) {
        const Entry entry = entry_for(*pages, at, Access::Read);
        if (!entry.takes_writes_across())
            return !entry.empty() && arch::try_copy_in(part.data(), at, part.size());
        arch::load_across(place_of(entry, at), part);
        return true;
    });
    return failure ? note_miss(*failure, Access::Read) : Errno::None;
}

// A write to the card's own memory may yet fail, for want of this core's entry, so it comes first.
Result<void> MemoryAcross::write(UserAddr to, std::span<const std::byte> from, uint64_t chosen)
{
    using Part = std::span<const std::byte>;
    TRY(check_not_called_off());
    const auto pages = self_.space().pages.share();
    const auto entry_at = [&](UserAddr at) { return entry_for(*pages, at, Access::Write); };
    auto failure = find_failure(to, from, chosen, [&](UserAddr at, Part) {
        const Entry entry = entry_at(at);
        return entry.takes_writes_across() || entry.allows(Access::Write);
    });
    if (!failure)
        failure = find_failure(to, from, chosen, [&](UserAddr at, Part part) {
            return entry_at(at).takes_writes_across() || arch::try_copy_out(at, part.data(), part.size());
        });
    if (failure)
        return note_miss(*failure, Access::Write);
    find_failure(to, from, chosen, [&](UserAddr at, Part part) {
        if (const Entry entry = entry_at(at); entry.takes_writes_across())
            arch::store_across(place_of(entry, at), part);
        return true;
    });
    return {};
}

Result<nagi_atomic_word> MemoryAcross::operate(UserAddr word, const AtomicOperation& operation)
{
    TRY(check_not_called_off());
    if (!is_aligned(word, operation.size))
        return Errno::Invalid;
    if (!entry_for(*self_.space().pages.share(), word, Access::Write).takes_writes_across())
        return note_miss(word, Access::Write);
    return self_.operate_in_linux(word, operation);
}

} // namespace nagi
