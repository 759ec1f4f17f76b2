// The upper half of every address space. It covers the partition's memory and the local APIC, and no more
// but for a block of far memory while a core copies it.
#pragma once

#include "base/result.h"
#include "lwk/page_entry.h"

namespace nagi {
class FrameList;
}

namespace nagi::arch {

constexpr uint64_t stacks_base = 0xffff'c000'0000'0000;
constexpr uint64_t frame_table_base = 0xffff'd000'0000'0000;
constexpr uint64_t block_table_base = 0xffff'e000'0000'0000;
constexpr uint64_t far_windows_base = 0xffff'e800'0000'0000;
constexpr uint64_t apic_page = 0xffff'f000'0000'0000;

// At boot.
void build_kernel_map();
void back_kernel_range(uint64_t start, size_t size, unsigned node);
void prepare_kernel_range(uint64_t start, size_t size);

// Within a prepared range. Each core must flush the page before it uses the new mapping.
void map_kernel_page(uint64_t address, PhysAddr frame);
void unmap_kernel_page(uint64_t address);

// Takes a page out of the direct map, so that not even a speculative access can reach it. It holds once each
// core has called flush_all_pages(). Only one core at a time may hide.
Result<void> hide_page(PhysAddr page);
void show_page(PhysAddr page);
void flush_all_pages();

// Goes back to large pages where nothing is hidden any more. The tables are free after the same flushes.
FrameList mend_direct_map();

// A core's view of one block of far memory at a time. Do not sleep while it lives.
class FarWindow {
public:
    explicit FarWindow(unsigned core_index) : address_(far_windows_base + core_index * large_page_size) {}
    FarWindow(const FarWindow&) = delete;
    ~FarWindow();

    // The loan is as the driver gave it.
    std::byte* show(uint64_t loan);

private:
    uint64_t address_;
    uint64_t loan_ = 0;
};

PhysAddr kernel_root();
void share_kernel_map(EntrySlot* root);

} // namespace nagi::arch
