#include "arch/x86_64/lwk/kernel_map.h"

#include <utility>

#include "kernel/hal/boot_memory.h"
#include "kernel/hal/processor.h"

extern "C" const char text_end[], read_only_end[], image_end[];

namespace nagi::arch {
namespace {

constexpr uint64_t code = NAGI_PTE_PRESENT | NAGI_PTE_ACCESSED | NAGI_PTE_DIRTY | NAGI_PTE_GLOBAL;
constexpr uint64_t constant = code | NAGI_PTE_NO_EXECUTE;
constexpr uint64_t variable = constant | NAGI_PTE_WRITABLE;

PhysAddr root;

Entry kernel_table(PhysAddr table) { return Entry(Entry::table(table).bits() & ~NAGI_PTE_USER); }

// Makes the tables that are missing, which only boot may need.
EntrySlot& slot_for(uint64_t address, int leaf_level)
{
    auto* table = direct<EntrySlot>(root);
    for (int level = top_level; level > leaf_level; level--) {
        EntrySlot& slot = table[index_at(level, UserAddr{address})];
        if (slot.load().empty())
            slot.store(kernel_table(take_boot_memory(page_size)));
        table = direct<EntrySlot>(slot.load().address());
    }
    return table[index_at(leaf_level, UserAddr{address})];
}

void map(uint64_t address, uint64_t frame, uint64_t bits, int level = 0)
{
    slot_for(address, level).store(Entry(frame | bits | (level > 0 ? NAGI_PTE_LARGE : 0)));
}

uint64_t image_offset(const char* symbol) { return reinterpret_cast<uint64_t>(symbol) - NAGI_IMAGE_BASE; }

// The image's alias in the direct map must not make its code writable.
void map_image()
{
    for (uint64_t offset = 0; offset < large_page_size; offset += page_size) {
        const uint64_t frame = boot_record->image + offset;
        const uint64_t data_bits = offset < image_offset(read_only_end) ? constant : variable;
        map(NAGI_DIRECT_MAP + frame, frame, data_bits);
        if (offset < image_offset(image_end))
            map(NAGI_IMAGE_BASE + offset, frame, offset < image_offset(text_end) ? code : data_bits);
    }
}

void map_chunk(const nagi_chunk& chunk)
{
    const uint64_t end = chunk.start + chunk.size;
    for (uint64_t at = chunk.start; at < end;) {
        const bool whole_gigabyte = features.gigabyte_pages && is_aligned(at, reach_at(2)) &&
                                    end - at >= reach_at(2) &&
                                    align_down(boot_record->image, reach_at(2)) != at;
        const int level = whole_gigabyte ? 2 : 1;
        if (at != boot_record->image)
            map(NAGI_DIRECT_MAP + at, at, variable, level);
        at += reach_at(level);
    }
}

uint64_t code_window_of(unsigned core_index) { return doorbell_page + (1 + core_index) * page_size; }

// No core reads uncached memory by speculation, so this shows no user's data to another.
void map_crossing(const nagi_crossing& crossing)
{
    const int level = features.gigabyte_pages ? 2 : 1;
    for (uint64_t at = crossing.linux_start; at - crossing.linux_start < crossing.linux_size;
         at += reach_at(level))
        map(NAGI_DIRECT_MAP + at, at, variable | NAGI_PTE_UNCACHED, level);
    map(doorbell_page, align_down(crossing.doorbell_register), variable | NAGI_PTE_UNCACHED);
    prepare_kernel_range(code_window_of(0), boot_record->core_count * page_size);
}

// Maps the same memory with pages of the next smaller size.
Result<void> break_up(EntrySlot& slot, int level, TableStore& tables)
{
    const Entry whole = slot.load();
    if (whole.is_table())
        return {};
    const PhysAddr table = TRY(tables.take());
    for (size_t part = 0; part < entries_per_table; part++)
        direct<EntrySlot>(table)[part].store(level == 1 ? whole.part(part) : whole.large_part(part));
    slot.store(kernel_table(table));
    return {};
}

void mend_block(uint64_t start, TableStore& tables)
{
    const uint64_t address = NAGI_DIRECT_MAP + start;
    if (start == boot_record->image || !slot_for(address, 2).load().is_table())
        return;
    const Entry block = slot_for(address, 1).load();
    const auto is_hidden = [](const EntrySlot& slot) { return slot.load().empty(); };
    if (!block.is_table() ||
        std::ranges::any_of(std::span(direct<EntrySlot>(block.address()), entries_per_table), is_hidden))
        return;
    map(address, start, variable, 1);
    tables.give(block.address());
}

// It has a slot of the top level to itself, so these tables show programs nothing else.
void map_clock_page()
{
    map(NAGI_CLOCK_PAGE, raw(physical(&boot_record->card_clock)), constant | NAGI_PTE_USER);
    for (int level = top_level; level > 0; level--) {
        EntrySlot& slot = slot_for(NAGI_CLOCK_PAGE, level);
        slot.store(Entry::table(slot.load().address()));
    }
}

uint64_t far_window_of(unsigned core_index) { return far_windows_base + core_index * large_page_size; }

} // namespace

void build_kernel_map()
{
    root = take_boot_memory(page_size);
    map_image();
    for (const nagi_chunk& chunk : chunks())
        map_chunk(chunk);
    if (boot_record->machine.apic_base != 0)
        map(apic_page, boot_record->machine.apic_base, variable | NAGI_PTE_UNCACHED);
    if (is_on_card())
        map_crossing(boot_record->crossing);
    for (unsigned index = 0; index < boot_record->core_count; index++)
        slot_for(far_window_of(index), 1);
    if (is_on_card())
        map_clock_page();
    boot_record->page_table = raw(root);
    load_page_table(root);
}

void back_kernel_range(uint64_t start, size_t size, unsigned node)
{
    for (uint64_t at = align_down(start); at < start + size; at += page_size) {
        if (slot_for(at, 0).load().empty())
            map_kernel_page(at, take_boot_memory(page_size, node));
    }
}

void prepare_kernel_range(uint64_t start, size_t size)
{
    for (uint64_t at = align_down(start, large_page_size); at < start + size; at += large_page_size)
        slot_for(at, 0);
}

void map_kernel_page(uint64_t address, PhysAddr frame) { map(address, raw(frame), variable); }
void unmap_kernel_page(uint64_t address) { slot_for(address, 0).store({}); }

Result<void> hide_page(PhysAddr page, TableStore& tables)
{
    const uint64_t address = NAGI_DIRECT_MAP + raw(page);
    for (const int level : {2, 1})
        TRY(break_up(slot_for(address, level), level, tables));
    unmap_kernel_page(address);
    return {};
}

void show_page(PhysAddr page) { map_kernel_page(NAGI_DIRECT_MAP + raw(page), page); }

void mend_direct_map(TableStore& tables)
{
    for (const nagi_chunk& chunk : chunks()) {
        for (uint64_t start = chunk.start; start < chunk.start + chunk.size; start += large_page_size)
            mend_block(start, tables);
    }
}

// Any change of this bit drops every translation, global or tagged.
void flush_all_pages()
{
    constexpr uint64_t global_pages = 1 << 7;
    uint64_t cr4;
    asm volatile("mov %%cr4, %0" : "=r"(cr4));
    asm volatile("mov %0, %%cr4; mov %1, %%cr4" : : "r"(cr4 ^ global_pages), "r"(cr4) : "memory");
}

// A core's own write always does that, as one from across the link may not. Another may be changing the page.
void refresh_code(PhysAddr page, unsigned core_index)
{
    const uint64_t window = code_window_of(core_index);
    map_kernel_page(window, page);
    for (uint64_t word = window; word < window + page_size; word += sizeof(uint64_t))
        asm volatile("lock orq $0, (%0)" : : "r"(word) : "memory", "cc");
    unmap_kernel_page(window);
    flush_page(window);
}

// The entries are not global, so one flush drops what the core saw here before.
std::byte* FarWindow::show(uint64_t loan)
{
    if (std::exchange(loan_, loan) != loan) {
        const uint64_t size = loan & NAGI_FRAME_LARGE ? NAGI_PTE_LARGE : 0;
        slot_for(far_window_of(core_index_), 1)
            .store(Entry(align_down(loan) | size | (variable & ~NAGI_PTE_GLOBAL)));
        flush_user_pages();
    }
    return reinterpret_cast<std::byte*>(far_window_of(core_index_));
}

FarWindow::~FarWindow() { slot_for(far_window_of(core_index_), 1).store({}); }

PhysAddr kernel_root() { return root; }

void share_kernel_map(EntrySlot* user_root)
{
    constexpr size_t half = entries_per_table / 2;
    copy_pages(user_root + half, direct<EntrySlot>(root) + half, half * sizeof(EntrySlot));
}

} // namespace nagi::arch
