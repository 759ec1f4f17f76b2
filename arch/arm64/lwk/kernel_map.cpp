// The direct map has only small pages. To hide one of a block's, the block would first have to go from every
// core's TLB, and it may hold the very stacks and tables on which they run.
#include "arch/arm64/lwk/kernel_map.h"

#include <utility>

#include "kernel/hal/boot_memory.h"

extern "C" const char text_end[], read_only_end[], image_end[];

namespace nagi::arch {
namespace {

using Word = EntryWord<Entry>;

constexpr uint64_t code = NAGI_PTE_FOR_LWK | NAGI_PTE_NOT_BLOCK | NAGI_PTE_READ_ONLY;
constexpr uint64_t constant = code | NAGI_PTE_NO_LWK_EXECUTE;
constexpr uint64_t variable = constant & ~NAGI_PTE_READ_ONLY;

// The level whose entries lead to tables of pages.
constexpr int directory_level = large_pages_are_runs ? 2 : 1;

PhysAddr upper_root, empty_root;
PhysAddr far_tables; // With runs, one for each core.

// Makes the tables that are missing, which only boot may need.
Word* table_below(Word& word, unsigned node = 0)
{
    if (word.load().empty())
        word.store(Entry::table(take_boot_memory(page_size, node)));
    return direct<Word>(word.load().address());
}

Word& directory_word(uint64_t address)
{
    Word* word = &direct<Word>(upper_root)[index_at(top_level, UserAddr{address})];
    for (int level = top_level - 1; level >= directory_level; level--)
        word = &table_below(*word)[index_at(level, UserAddr{address})];
    return *word;
}

Word& page_word(uint64_t address, unsigned node = 0)
{
    return table_below(directory_word(address), node)[address / page_size % entries_per_table];
}

void map_block(Word* words, uint64_t start, uint64_t bits)
{
    for (size_t page = 0; page < pages_per_large_page; page++)
        words[page].store(Entry((start + page * page_size) | in_format(bits)));
}

// The image's alias in the direct map must not make its code writable.
void map_image()
{
    for (uint64_t at = NAGI_IMAGE_BASE; at < reinterpret_cast<uint64_t>(image_end); at += page_size) {
        const uint64_t frame = boot_record->image + (at - NAGI_IMAGE_BASE);
        const uint64_t data = at < reinterpret_cast<uint64_t>(read_only_end) ? constant : variable;
        page_word(NAGI_DIRECT_MAP + frame).store(Entry(frame | in_format(data)));
        page_word(at).store(
            Entry(frame | in_format(at < reinterpret_cast<uint64_t>(text_end) ? code : data)));
    }
}

// The hardware updates an entry only where that is turned on, and Linux knows the errata.
uint64_t hardware_updates()
{
    constexpr uint64_t access_flag = uint64_t{1} << 39, dirty_state = uint64_t{1} << 40;
    const nagi_machine_traits& machine = boot_record->machine;
    return field_at(machine.id.mmfr1, 0) == 0 ? 0 : access_flag | (machine.hardware_dirty ? dirty_state : 0);
}

// The old and the new table map the code that runs with entries of unlike sizes, which no TLB may hold
// together. So the change is made from the image's alias in the lower half.
void replace_upper_table()
{
    uint64_t target = 0;
    asm volatile("adr %0, 1f; add %0, %0, %1; br %0\n"
                 "1: dsb ish; msr ttbr1_el1, %3; isb; tlbi vmalle1; dsb nsh; isb\n"
                 "msr ttbr1_el1, %2; isb; adr %0, 2f; sub %0, %0, %1; br %0\n"
                 "2:"
                 : "=&r"(target)
                 : "r"(boot_record->image - NAGI_IMAGE_BASE), "r"(raw(upper_root)), "r"(raw(empty_root))
                 : "memory");
}

uint64_t far_window_of(unsigned core_index)
{
    return far_windows_base + core_index * reach_at(directory_level);
}

// For the word above a window. A loan is 2 MiB in a row, or the driver's table of its pages.
Entry far_entry(uint64_t loan, unsigned core_index)
{
    constexpr uint64_t bits = variable | NAGI_PTE_NOT_GLOBAL;
    if (!(loan & NAGI_FRAME_LARGE))
        return Entry::table(PhysAddr{loan});
    if (!large_pages_are_runs)
        return Entry(align_down(loan) | in_format(bits & ~NAGI_PTE_NOT_BLOCK));
    const PhysAddr table = far_tables + core_index * page_size;
    map_block(direct<Word>(table), align_down(loan), bits | NAGI_PTE_CONTIGUOUS);
    return Entry::table(table);
}

void close_far_window(unsigned core_index)
{
    directory_word(far_window_of(core_index)).store({});
    flush_user_pages();
}

} // namespace

void build_kernel_map()
{
    has_extra_level = READ_REGISTER("tcr_el1") >> 59 & 1;
    upper_root = take_boot_memory(page_size);
    empty_root = take_boot_memory(page_size);
    for (const nagi_chunk& chunk : chunks()) {
        if (chunk.start + chunk.size > uint64_t{1} << 47)
            panic("the partition has memory above 128 TiB");
        for (uint64_t at = chunk.start; at < chunk.start + chunk.size; at += large_page_size)
            map_block(&page_word(NAGI_DIRECT_MAP + at, chunk.node), at, variable);
    }
    map_image();
    for (unsigned index = 0; index < boot_record->core_count; index++)
        directory_word(far_window_of(index));
    if (large_pages_are_runs)
        far_tables = take_boot_memory(boot_record->core_count * page_size);
    boot_record->page_table = raw(upper_root);
    load_kernel_map();
}

void load_kernel_map()
{
    if (READ_REGISTER("ttbr1_el1") == raw(upper_root)) // The first core has needed it sooner.
        return;
    replace_upper_table();
    WRITE_REGISTER("tcr_el1", READ_REGISTER("tcr_el1") | hardware_updates());
    load_page_table(empty_root);
    flush_all_pages();
}

void back_kernel_range(uint64_t start, size_t size, unsigned node)
{
    for (uint64_t at = align_down(start); at < start + size; at += page_size) {
        if (page_word(at, node).load().empty())
            map_kernel_page(at, take_boot_memory(page_size, node));
    }
}

void prepare_kernel_range(uint64_t start, size_t size)
{
    constexpr size_t reach = reach_at(directory_level);
    for (uint64_t at = align_down(start, reach); at < start + size; at += reach)
        page_word(at);
}

void map_kernel_page(uint64_t address, PhysAddr frame)
{
    page_word(address).store(Entry(raw(frame) | in_format(variable)));
    publish_entries();
    synchronize();
}

void unmap_kernel_page(uint64_t address) { page_word(address).store({}); }

Result<void> hide_page(PhysAddr page, TableStore&)
{
    unmap_kernel_page(NAGI_DIRECT_MAP + raw(page));
    publish_entries();
    return {};
}

void show_page(PhysAddr page) { map_kernel_page(NAGI_DIRECT_MAP + raw(page), page); }
void mend_direct_map(TableStore&) {}

// The entries are not global, so a flush of the running program's tag drops them.
std::byte* FarWindow::show(uint64_t loan)
{
    if (const uint64_t shown = std::exchange(loan_, loan); shown != loan) {
        if (shown != 0)
            close_far_window(core_index_);
        directory_word(far_window_of(core_index_)).store(far_entry(loan, core_index_));
        publish_entries();
        synchronize();
    }
    return reinterpret_cast<std::byte*>(far_window_of(core_index_));
}

FarWindow::~FarWindow()
{
    if (loan_ != 0)
        close_far_window(core_index_);
}

// The halves have a root each.
PhysAddr kernel_root() { return empty_root; }
void share_kernel_map(EntrySlot*) {}

} // namespace nagi::arch
