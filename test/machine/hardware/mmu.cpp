#include "test/machine/hardware/mmu.h"

#include "kernel/hal/boot.h"

namespace sim {
namespace {

using nagi::Range;
using nagi::arch::Entry, nagi::arch::EntrySlot;

constexpr size_t capacity = 48;

template <class T> void keep(std::vector<T>& cache, const T& item)
{
    (cache.size() < capacity ? cache.emplace_back() : cache[below(capacity)]) = item;
}

uint64_t limited_by(uint64_t bits, uint64_t above)
{
    return (bits & (above | ~NAGI_PTE_WRITABLE)) | (above & NAGI_PTE_NO_EXECUTE);
}

bool key_denies(uint64_t bits, Access access, uint32_t key_rights)
{
    return key_rights >> 2 * Entry(bits).key() & (access == Access::Write  ? 3
                                                  : access == Access::Read ? 1
                                                                           : 0);
}

} // namespace

void Mmu::load(PhysAddr root, unsigned tag, bool keep_translations)
{
    drain_stores();
    root_ = root;
    tag_ = tag;
    if (!keep_translations)
        flush_loaded();
}

void Mmu::flush(uint64_t address)
{
    drain_stores();
    std::erase_if(pages_, [&](const Cached& page) {
        return page.tag == tag_ && page.range.contains(UserAddr{address});
    });
    std::erase_if(tables_, [&](const Cached& table) { return table.tag == tag_; });
}

void Mmu::flush_loaded()
{
    drain_stores();
    for (auto* cache : {&pages_, &tables_})
        std::erase_if(*cache, [&](const Cached& item) { return item.tag == tag_; });
}

void Mmu::flush_all()
{
    pages_.clear();
    tables_.clear();
}

std::optional<Mmu::Cached> Mmu::find(const std::vector<Cached>& cache, UserAddr address) const
{
    for (const Cached& item : cache) {
        if (item.tag == tag_ && item.range.contains(address))
            return item;
    }
    return std::nullopt;
}

std::optional<Mmu::Cached> Mmu::walk(UserAddr address, Access access)
{
    const auto known = find(tables_, address);
    Cached above = known.value_or(Cached{tag_, {}, raw(root_) | NAGI_PTE_WRITABLE, stamp()});
    for (int level = known ? 0 : nagi::arch::top_level;;) {
        const PhysAddr table = Entry(above.bits).address();
        check_owner(table, above.since, "a walk");
        EntrySlot& slot = nagi::direct<EntrySlot>(table)[nagi::arch::index_at(level, address)];
        const Entry entry = slot.load();
        const Cached found{tag_, Range::around(address, nagi::arch::reach_at(level)),
                           limited_by(entry.bits(), above.bits), stamp()};
        if (!Entry(found.bits).allows(access))
            return std::nullopt;
        const bool is_page = level == 0 || (entry.bits() & NAGI_PTE_LARGE);
        const Entry used = is_page && access == Access::Write ? entry.written() : entry.touched();
        if (used.bits() != entry.bits()) {
            slot.replace(entry, used);
        } else if (is_page) {
            keep(pages_, found);
            return found;
        } else {
            above = found;
            if (--level == 0)
                keep(tables_, found);
        }
    }
}

std::optional<Mmu::Target> Mmu::translate(UserAddr address, Access access, uint32_t key_rights)
{
    if (raw(address) >> 47 != 0)
        return std::nullopt;
    auto page = find(pages_, address);
    const bool must_mark = page && access == Access::Write &&
                           (page->bits & (NAGI_PTE_WRITABLE | NAGI_PTE_DIRTY)) == NAGI_PTE_WRITABLE;
    if (must_mark)
        std::erase_if(pages_, [&](const Cached& item) { return item.since == page->since; });
    if (!page || must_mark)
        page = walk(address, access);
    if (page && Entry(page->bits).allows(access) && !key_denies(page->bits, access, key_rights))
        return Target{Entry(page->bits).address() + (address - page->range.start), page->since};

    // A fault drops what led to it, and no more.
    for (auto* cache : {&pages_, &tables_})
        std::erase_if(*cache,
                      [&](const Cached& item) { return item.tag == tag_ && item.range.contains(address); });
    return std::nullopt;
}

void Mmu::walk_unasked() const
{
    for (const Cached& table : tables_) {
        if (table.tag == tag_)
            check_owner(Entry(table.bits).address(), table.since, "a speculative walk");
    }
}

} // namespace sim
