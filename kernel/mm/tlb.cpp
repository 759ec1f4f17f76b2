#include "kernel/mm/tlb.h"

#include "kernel/hal/kernel_map.h"

namespace nagi {
namespace {

// Above this, dropping everything is cheaper than dropping page by page.
constexpr size_t most_single_flushes = 32;

void flush_here(Range range)
{
    if (range.size() > most_single_flushes * page_size)
        return arch::flush_user_pages();
    for (UserAddr at = range.start; at < range.end; at += page_size)
        arch::flush_page(raw(at));
}

} // namespace

void Tlb::load(MemoryCore& core, Tlb* next)
{
    Tlb* const previous = std::exchange(core.tlb, next);
    if (previous == next)
        return;
    core.counters().table_loads++;
    if (next)
        next->cores_.add(core.cpu());
    const PhysAddr root = !next                       ? arch::kernel_root()
                          : next->core_tables.exist() ? next->core_tables.root(core)
                                                      : next->root_;
    if (next && arch::features.tagged_tlb) {
        const auto [tag, is_fresh] = core.tags.choose(next->serial_, next->version_);
        arch::load_tagged_page_table(root, tag, is_fresh);
    } else {
        arch::load_page_table(root);
    }
    if (previous)
        previous->cores_.remove(core.cpu());
}

void Tlb::flush(Range range, Freeing freeing)
{
    // A core that loses a block from its table is passed over from then on, so it must keep no page of that
    // block.
    if (core_tables.exist() && !range.empty()) [[unlikely]]
        flush_among(core_tables.forget(range), all_addresses, freeing);
    else
        flush_among(cores_, range, freeing);
}

// A core drops its instructions with each shootdown, and whenever it cannot keep a tag's translations.
void Tlb::forget_code()
{
    if (arch::fetches_see_stores())
        return;
    flush_among(cores_, {}, Freeing::Pages);
    arch::forget_code();
}

void Tlb::flush_among(const CpuSet& cores, Range range, Freeing freeing)
{
    MemoryCore& self = MemoryCore::current();
    const auto can_wait = [&](const MemoryCore& other) {
        return freeing == Freeing::Pages && other.is_halted;
    };
    bool others = false;
    arch::publish_entries();
    // With the look at the cores, a full barrier. One that joins later finds the new entries and version.
    version_++;
    cores.for_each([&](unsigned cpu) {
        if (cpu == self.cpu() || !cores_.contains(cpu))
            return;
        MemoryCore& other = *MemoryCore::with_cpu(cpu);
        other.flushes_asked++;
        if (!can_wait(other)) {
            other.interrupt();
            others = true;
        }
    });
    if (self.tlb == this)
        flush_here(range);
    if (!others)
        return;

    // A core that has left the set since will drop everything when it comes back.
    cores.for_each([&](unsigned cpu) {
        const MemoryCore& other = *MemoryCore::with_cpu(cpu);
        const uint64_t asked = other.flushes_asked;
        if (freeing == Freeing::Tables && other.is_halted && other.flushes_done < asked)
            other.interrupt(); // It may have done ours, and been left asleep with another's.
        for (; other.flushes_done < asked && !can_wait(other); self.show_progress())
            spin_once();
    });
}

} // namespace nagi
