#include "kernel/entry/inquiry.h"

#include <cstring>

#include "kernel/mm/page_use.h"
#include "kernel/sched/clock.h"
#include "kernel/sched/core.h"

namespace nagi {
namespace {

void describe_process(AddressSpace& space, nagi_process_facts& facts)
{
    const auto pages = space.pages.lock();
    const RegionMap::Totals& totals = pages->regions.totals();
    facts.mapped = totals.mapped;
    facts.peak_mapped = totals.peak_mapped;
    facts.locked = totals.locked;
    facts.data = totals.data;
    facts.stack = totals.stack;
    facts.resident = space.record().resident;
    facts.peak_resident = space.record().peak_resident;
    facts.page_tables = space.record().page_tables;
    facts.far = pages->far_bytes;
    facts.window_end = raw(pages->bounds.end);
    facts.job_cores = space.job().cores.mask();
}

void list_regions(const Pages& pages, UserAddr from, nagi_regions& list)
{
    while (list.count < NAGI_REGION_BATCH) {
        const Region* const region = pages.regions.tree().first_ending_above(from);
        if (!region)
            return;
        from = region->range.end;
        list.regions[list.count++] = {raw(region->range.start), raw(from), region->rights.bits,
                                      region->flags |
                                          (pages.needs_small_pages(*region) ? NAGI_REGION_INELIGIBLE : 0) |
                                          (region->name != 0 ? NAGI_REGION_NAMED : 0)};
    }
}

Result<void> describe_region(AddressSpace& space, UserAddr start, nagi_resident_facts& facts)
{
    const Policy threads_policy = space.policy_of_running_thread();
    const auto pages = space.pages.lock();
    const Region* const region = pages->regions.tree().containing(start);
    if (!region)
        return Errno::NoEntry;
    facts.policy = (region->policy.is_default() ? threads_policy : region->policy).to_abi();
    pages->table.for_each(region->range, [&](PageTable::Leaf leaf) {
        const Entry entry = leaf.slot->load();
        const size_t size = (leaf.range & region->range).size();
        facts.far += entry.is_far() ? size : 0;
        if (!entry.has_own_frame())
            return;
        const Frame& frame = Frame::at(entry.address());
        facts.total += size;
        facts.large += leaf.size() == PageSize::Large ? size : 0;
        facts.referenced += entry.is_referenced() ? size : 0;
        facts.shared += frame.owners > 1 ? size : 0;
        facts.by_node[frame.node] += size;
    });
    return {};
}

Result<void> name_region(const Pages& pages, UserAddr start, std::span<char, NAGI_NAME_SIZE> name)
{
    const Region* const region = pages.regions.tree().containing(start);
    if (!region || region->name == 0)
        return Errno::NoEntry;
    std::ranges::copy(pages.names.text_of(region->name), name.begin());
    return {};
}

Result<void> describe_thread(AddressSpace& space, int tid, nagi_thread_facts& facts)
{
    Errno outcome = Errno::NoProcess;
    Program::of(space).for_each_thread([&](const Thread& thread) {
        if (thread.tid() != tid)
            return;
        facts = {thread.affinity().mask(), thread.last_core().cpu(), !thread.is_asleep(),
                 thread.signals_sent()};
        outcome = Errno::None;
    });
    return outcome;
}

void describe_machine(nagi_machine_facts& facts)
{
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        facts.total_pages[node] = boot_record->memory[node].total_pages;
        facts.free_pages[node] = boot_record->memory[node].free_pages;
    }
    CpuSet cores;
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        const Core& core = Core::at_index(index);
        cores.add(core.cpu());
        facts.free_pages[core.frame_cache.node] += core.record().cached_pages + core.record().stocked_pages;
    }
    facts.cores = cores.mask();
}

Result<void> describe_core(const Core* core, nagi_core_facts& facts)
{
    if (!core)
        return Errno::NoDevice;
    facts.idle_ns = clock::to_nanoseconds(core->idle_cycles());
    facts.busy_ns =
        std::max<Nanoseconds>(clock::to_nanoseconds(arch::cycles() - boot_cycles) - facts.idle_ns, 0);
    facts.interrupts = core->counters().interrupts;
    facts.switches = core->counters().switches;
    return {};
}

} // namespace

Result<void> inquire(AddressSpace& space, uint64_t inquiry, uint64_t argument, nagi_payload& answer)
{
    std::memset(&answer, 0, sizeof answer);
    switch (inquiry) {
    case NAGI_INQUIRE_PROCESS:
        describe_process(space, answer.process);
        return {};
    case NAGI_INQUIRE_REGIONS:
        list_regions(*space.pages.lock(), UserAddr{argument}, answer.regions);
        return {};
    case NAGI_INQUIRE_RESIDENT:
        return describe_region(space, UserAddr{argument}, answer.resident);
    case NAGI_INQUIRE_NAME:
        return name_region(*space.pages.share(), UserAddr{argument}, answer.name.text);
    case NAGI_INQUIRE_PAGES:
        describe_pages(space, UserAddr{argument}, answer.pages);
        return {};
    case NAGI_INQUIRE_THREAD:
        return describe_thread(space, argument, answer.thread);
    case NAGI_INQUIRE_MACHINE:
        describe_machine(answer.machine);
        return {};
    case NAGI_INQUIRE_CORE:
        return describe_core(Core::with_cpu(argument), answer.core);
    default:
        return Errno::Invalid;
    }
}

} // namespace nagi
