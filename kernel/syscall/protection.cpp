// The rights of mappings, and protection keys. Linux hands out the keys, so that the proxy has them too.
#include "kernel/mm/layout.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

constexpr int key_count = 16;

// Without one, code can be read.
unsigned key_for_code(Thread& self)
{
    AddressSpace::Plan& plan = self.space().plan;
    if (plan.key_for_code == 0 && arch::features.keys) {
        auto taken = self.perform(__NR_pkey_alloc, {0, PKEY_DISABLE_ACCESS});
        plan.key_for_code = taken ? taken.take() % key_count : 0;
    }
    if (plan.key_for_code != 0)
        arch::set_denials(plan.key_for_code, PKEY_DISABLE_ACCESS);
    return plan.key_for_code;
}

bool is_allocated(const AddressSpace& space, int key)
{
    return key >= 0 && key < key_count && (space.plan.keys >> key & 1);
}

} // namespace

Result<Rights> grant_rights(Thread& self, Rights wanted, std::optional<Rights> old,
                            std::optional<unsigned> key)
{
    const AddressSpace::Plan& plan = self.space().plan;
    if (plan.reading_implies_code && (wanted.bits & PROT_READ))
        wanted.bits |= PROT_EXEC;
    if (plan.denies_new_code && wanted.executable() && (wanted.writable() || (old && !old->executable())))
        return Errno::Denied;
    if (key)
        return wanted.with_key(*key);
    const unsigned kept = old && old->key() != plan.key_for_code ? old->key() : 0;
    return wanted.with_key(wanted.bits == PROT_EXEC ? key_for_code(self) : kept);
}

Result<long> sys_mprotect(Thread& self, UserAddr address, size_t length, uint64_t rights)
{
    return sys_pkey_mprotect(self, address, length, rights, -1);
}

Result<long> sys_pkey_mprotect(Thread& self, UserAddr address, size_t length, uint64_t rights, int key)
{
    if ((rights & PROT_GROWSUP) && (rights & PROT_GROWSDOWN))
        return Errno::Invalid;
    Range range = TRY(layout::page_range(address, length, Errno::NoMemory));
    if (range.empty())
        return 0;
    const uint32_t kept = Rights::all | arch::further_rights();
    if (rights & ~uint64_t{kept | PROT_SEM | PROT_GROWSDOWN | PROT_GROWSUP})
        return Errno::Invalid;
    AddressSpace& space = self.space();
    TRY(layout::adopt(self, range));
    const auto held = TRY(space.layout.lock(self));
    if (key != -1 && !is_allocated(space, key))
        return Errno::Invalid;
    if (rights & (PROT_GROWSDOWN | PROT_GROWSUP)) {
        const auto pages = space.pages.lock();
        const Region* const first = pages->regions.tree().first_in(range);
        if (!first || ((rights & PROT_GROWSUP) && first->range.start > range.start))
            return Errno::NoMemory;
        if (!first->is_stack() || (rights & PROT_GROWSUP))
            return Errno::Invalid;
        range.start = first->range.start;
    }
    TRY(layout::for_each_piece(space, range, layout::AtHole::Stop, [&](const Piece& piece) -> Result<void> {
        const Rights wanted{static_cast<uint32_t>(rights) & kept};
        const auto chosen = key == -1 ? std::nullopt : std::optional<unsigned>(key);
        return layout::protect(self, piece, TRY(grant_rights(self, wanted, piece.rights, chosen)));
    }));
    return 0;
}

Result<long> sys_pkey_alloc(Thread& self, uint64_t, uint32_t denials)
{
    const auto held = TRY(self.space().layout.lock(self));
    const Result<long> given = forward(self);
    if (given && !arch::features.keys)
        return Errno::NoSpace;
    const long key = TRY(given) % key_count;
    self.space().plan.keys |= 1 << key;
    arch::set_denials(key, denials & (PKEY_DISABLE_ACCESS | PKEY_DISABLE_WRITE));
    return key;
}

Result<long> sys_pkey_free(Thread& self, int key)
{
    const auto held = TRY(self.space().layout.lock(self));
    if (!is_allocated(self.space(), key))
        return Errno::Invalid;
    TRY(forward(self));
    self.space().plan.keys &= ~(1 << key);
    return 0;
}

} // namespace nagi
