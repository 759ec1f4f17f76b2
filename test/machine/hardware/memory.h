// Physical memory, and who owns each page of it. The address sanitizer refuses the LWK any page that is free.
#pragma once

#include "base/address.h"

namespace sim {

using nagi::page_size, nagi::large_page_size, nagi::PhysAddr, nagi::UserAddr;

constexpr uint64_t memory_base = 0x2000'0000'0000;
constexpr size_t memory_size = size_t{4} << 30;
constexpr size_t memory_and_tables_size = size_t{3} << 40;
constexpr PhysAddr partition_start{(size_t{1} << 30) - (16 << 20)}; // What lies below is Linux's.

// Rises with each event that changes what a page holds, or who can reach it.
using Stamp = uint64_t;
Stamp stamp();

void install_memory();
void map_for_host(uint64_t start, size_t size);
inline std::byte* bytes_at(PhysAddr address)
{
    return reinterpret_cast<std::byte*>(memory_base + raw(address));
}

void mark_taken(PhysAddr start, size_t size);
void mark_free(PhysAddr start, size_t size);
void mark_bad(PhysAddr page);
bool is_free(PhysAddr page);
bool is_wiped(PhysAddr free_page);
bool is_bad(PhysAddr page);
size_t free_pages_of_partition();

// For an access by `who`, through a translation that was made at `since`.
void check_owner(PhysAddr address, Stamp since, const char* who);

// A program must not find what another address space wrote to the LWK's page after the translation was made.
void check_privacy(PhysAddr address, Stamp since, PhysAddr space, bool writes);

void zero(void* start, size_t size);
inline bool may_zero_free_pages;

} // namespace sim
