// The entries are a real processor's, so that their code runs here too.
#pragma once

#include <cstring>

#include "entries.h"
#include "test/machine/hardware/cores.h"
#include "test/machine/hardware/memory.h"

namespace nagi::arch {

constexpr UserAddr user_limit{(uint64_t{1} << 47) - page_size};
constexpr uint64_t direct_map_base = sim::memory_base;
constexpr uint64_t frame_table_base = direct_map_base + (uint64_t{1} << 40);
constexpr uint64_t block_table_base = frame_table_base + (uint64_t{1} << 40);

inline void load_page_table(PhysAddr root) { sim::this_core().mmu.load(root, 0, false); }
inline void load_tagged_page_table(PhysAddr root, unsigned tag, bool keep_translations)
{
    sim::this_core().mmu.load(root, tag, keep_translations);
}
inline void flush_page(uint64_t address) { sim::this_core().mmu.flush(address); }
inline void flush_user_pages() { sim::this_core().mmu.flush_loaded(); }

inline void publish_entries() { sim::drain_stores(); }
inline bool fetches_see_stores() { return sim::fetches_see_stores; }
inline void publish_code(const void*, size_t) {}
inline void forget_code() { sim::this_core().mmu.forget_code(); }
inline uint32_t further_rights() { return 0; }

inline void zero_pages(void* to, size_t size) { sim::zero(to, size); }
inline void copy_pages(void* to, const void* from, size_t size)
{
    sim::step();
    std::memcpy(to, from, size);
}

} // namespace nagi::arch
