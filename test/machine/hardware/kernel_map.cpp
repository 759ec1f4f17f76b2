// The host's own mappings stand for the LWK's map, so nothing is ever really hidden.
#include "kernel/hal/kernel_map.h"

#include <set>

#include "kernel/hal/boot_memory.h"

namespace nagi::arch {
namespace {

constexpr size_t table_room = 64 << 20;

PhysAddr root;
std::set<PhysAddr> hidden;
std::optional<PhysAddr> hiding_table;

} // namespace

void build_kernel_map()
{
    root = take_boot_memory(page_size);
    sim::map_for_host(frame_table_base, table_room);
    sim::map_for_host(block_table_base, table_room);
}

void back_kernel_range(uint64_t, size_t, unsigned) {}
PhysAddr kernel_root() { return root; }
void share_kernel_map(EntrySlot*) {}
void flush_all_pages() { sim::this_core().mmu.flush_all(); }

// A bad page stays hidden, and its table with it. That is no leak, so only pages in use take one here.
Result<void> hide_page(PhysAddr page, TableStore& tables)
{
    if (sim::is_bad(page))
        return {};
    if (!hiding_table)
        hiding_table = TRY(tables.take());
    hidden.insert(page);
    return {};
}

void show_page(PhysAddr page)
{
    if (hidden.erase(page) == 0)
        sim::fail("a page is shown that was not hidden");
}

void mend_direct_map(TableStore& tables)
{
    if (hiding_table && hidden.empty())
        tables.give(*std::exchange(hiding_table, {}));
}

void refresh_code(PhysAddr page, unsigned) { sim::check_owner(page, sim::stamp(), "the LWK"); }

std::byte* FarWindow::show(uint64_t loan)
{
    loan_ = loan;
    return direct(PhysAddr{align_down(loan)});
}

FarWindow::~FarWindow()
{
    if (&sim::cores[core_index_] != &sim::this_core())
        sim::fail("a thread has slept with a view of far memory");
}

} // namespace nagi::arch
