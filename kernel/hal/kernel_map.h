// The LWK's own part of every address space. It covers the partition's memory, and no more but for a block
// of far memory while a core copies it. The machine gives the bases of the direct map and of two tables.
#pragma once

#include "base/result.h"
#include "kernel/hal/paging.h"

namespace nagi::arch {

// At boot.
void build_kernel_map();
void back_kernel_range(uint64_t start, size_t size, unsigned node);

PhysAddr kernel_root();
void share_kernel_map(EntrySlot* root);

// Where the machine gets page tables after boot, and leaves those that it is done with.
class TableStore {
public:
    virtual Result<PhysAddr> take() = 0;
    virtual void give(PhysAddr table) = 0; // It is free once each core has called flush_all_pages().

protected:
    ~TableStore() = default;
};

// Takes a page out of the direct map, so that not even a speculative access can reach it. It holds once each
// core has called flush_all_pages(). Only one core at a time may hide.
Result<void> hide_page(PhysAddr page, TableStore& tables);
void show_page(PhysAddr page);

// Goes back to large pages where nothing is hidden any more.
void mend_direct_map(TableStore& tables);

// For a page of a card's own that the host has written, which need not be in the direct map. The cores forget
// what instructions they have found there before.
void refresh_code(PhysAddr page, unsigned core_index);

// A core's view of one block of far memory at a time. Do not sleep while it lives.
class FarWindow {
public:
    explicit FarWindow(unsigned core_index) : core_index_(core_index) {}
    FarWindow(const FarWindow&) = delete;
    ~FarWindow();

    // The loan is as the driver gave it.
    std::byte* show(uint64_t loan);

private:
    unsigned core_index_;
    uint64_t loan_ = 0;
};

} // namespace nagi::arch
