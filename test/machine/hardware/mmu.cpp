#include "test/machine/hardware/mmu.h"

#include "kernel/hal/boot.h"

namespace sim {
namespace {

using nagi::Range;
using nagi::arch::Entry;

constexpr size_t capacity = 48;

template <class T> void keep(std::vector<T>& cache, const T& item)
{
    (cache.size() < capacity ? cache.emplace_back() : cache[below(capacity)]) = item;
}

// A run of zeros repeats one frame, so a TLB cannot take it as one page.
size_t reach_of(Entry entry, int level)
{
    return entry.is_run() && !entry.is_zero() ? large_page_size : nagi::arch::reach_at(level);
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
    if (!keep_translations) {
        flush_loaded();
        forget_code();
    }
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
        Word& slot = word_in(table, level, address);
        const Entry entry = slot.load();
        const bool is_page = is_leaf(entry, level);
        const size_t reach = reach_of(entry, level);
        Cached found{tag_, Range::around(address, reach), limited_by(entry.bits(), is_page, above.bits),
                     stamp()};
        if (!Entry(found.bits).allows(access))
            return std::nullopt;
        const Entry used = is_page && access == Access::Write ? entry.written() : entry.touched();
        if (used.bits() != entry.bits()) {
            slot.replace(entry, used);
        } else if (is_page) {
            found.bits = Entry(found.bits).at(nagi::align_down(entry.address(), reach)).bits();
            keep(pages_, found);
            return found;
        } else {
            above = found;
            if ((level = level_below(level)) == 0)
                keep(tables_, found);
        }
    }
}

// A TLB may take in any valid entry at any time, and must not then have two for one address.
void Mmu::check_break_before_make(const Cached& page) const
{
    PhysAddr table = root_;
    for (int level = nagi::arch::top_level;; level = level_below(level)) {
        const Entry entry = word_in(table, level, page.range.start).load();
        if (!(entry.bits() & NAGI_PTE_PRESENT))
            return;
        table = entry.address();
        if (!is_leaf(entry, level))
            continue;
        if (reach_of(entry, level) != page.range.size() || entry.address() != Entry(page.bits).address())
            fail("an entry has changed its size or its frame while a TLB has it");
        return;
    }
}

std::optional<Mmu::Target> Mmu::translate(UserAddr address, Access access, uint32_t key_rights)
{
    if (raw(address) >> 47 != 0)
        return std::nullopt;
    auto page = find(pages_, address);
    if (page && nagi::arch::breaks_before_making)
        check_break_before_make(*page);
    const bool must_mark = page && access == Access::Write && Entry(page->bits).allows(access) &&
                           Entry(page->bits).written().bits() != page->bits;
    if (must_mark)
        std::erase_if(pages_, [&](const Cached& item) { return item.since == page->since; });
    if (!page || must_mark)
        page = walk(address, access);
    if (page && Entry(page->bits).allows(access) && !key_denies(page->bits, access, key_rights)) {
        const PhysAddr target = Entry(page->bits).address() + (address - page->range.start);
        if (access == Access::Execute && !fetches_see_stores && !Entry(page->bits).is_mirror())
            check_owner(target, code_since_, "an instruction cache");
        return Target{target, page->since};
    }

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
