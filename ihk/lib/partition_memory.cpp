#include "ihk/lib/partition_memory.h"

#include <algorithm>
#include <set>

#include "admin/dump_format.h"

namespace nagi::ihk {
namespace {

constexpr size_t cached_blocks = 32;

void append(std::vector<Mapping>& mappings, Mapping next)
{
    if (!mappings.empty() && mappings.back().address + mappings.back().size == next.address &&
        mappings.back().physical + mappings.back().size == next.physical)
        mappings.back().size += next.size;
    else
        mappings.push_back(next);
}

// The kernel maps only small pages beside the direct map.
struct TableWalk {
    PartitionMemory& memory;
    std::vector<Mapping> found;
    std::set<uint64_t> visited; // A damaged table may lead back to itself.

    void walk(uint64_t table, int level, uint64_t base, unsigned first = 0)
    {
        if (!memory.contains(table) || !visited.insert(table).second)
            return;
        const auto entries = memory.read_page(table);
        for (uint64_t index = first; index < entries.size(); index++) {
            const uint64_t address = base + (index * page_size << (page_shift - 3) * level);
            const uint64_t physical = arch::entry_address(entries[index]);
            if (!arch::entry_is_present(entries[index]))
                continue;
            if (!arch::entry_is_leaf(entries[index], level))
                walk(physical, level - 1, address);
            else if (level == 0 && address != NAGI_DIRECT_MAP + physical && memory.contains(physical))
                append(found, {address, physical, page_size});
        }
    }
};

struct PageSearch {
    PartitionMemory& memory;
    std::set<uint64_t> found, unread;

    void add(uint64_t start, uint64_t size)
    {
        for (uint64_t page = start - start % page_size; page < start + size && memory.contains(page);
             page += page_size) {
            if (found.insert(page).second)
                unread.insert(page);
        }
    }

    // It sweeps upward, so that a block is fetched once for all its pages.
    void follow_pointers()
    {
        for (uint64_t page = 0; !unread.empty(); unread.erase(page)) {
            const auto next = unread.lower_bound(page);
            page = next == unread.end() ? *unread.begin() : *next;
            for (const uint64_t word : memory.read_page(page)) {
                if (word >= NAGI_DIRECT_MAP)
                    add(word - NAGI_DIRECT_MAP, 1);
            }
        }
    }
};

} // namespace

PartitionMemory::PartitionMemory(std::vector<nagi_chunk> chunks, ReadBlock read_block)
    : chunks_(std::move(chunks)), read_block_(std::move(read_block))
{
    uint64_t blocks = 0;
    for (const nagi_chunk& chunk : chunks_) {
        first_blocks_.push_back(blocks);
        blocks += chunk.size / NAGI_CHUNK_ALIGN;
    }
}

const nagi_chunk* PartitionMemory::chunk_at(uint64_t address) const
{
    const auto after = std::ranges::upper_bound(chunks_, address, {}, &nagi_chunk::start);
    return after != chunks_.begin() && address - after[-1].start < after[-1].size ? &after[-1] : nullptr;
}

const std::vector<char>& PartitionMemory::block(uint64_t number)
{
    if (!cache_.contains(number)) {
        if (cache_.size() == cached_blocks)
            cache_.clear();
        cache_.emplace(number, read_block_(number));
    }
    return cache_.at(number);
}

void PartitionMemory::read(uint64_t address, std::span<char> into)
{
    while (!into.empty()) {
        const uint64_t offset = address % NAGI_CHUNK_ALIGN;
        const size_t size = std::min<uint64_t>(into.size(), NAGI_CHUNK_ALIGN - offset);
        if (const nagi_chunk* chunk = chunk_at(address)) {
            const uint64_t number =
                first_blocks_[chunk - chunks_.data()] + (address - chunk->start) / NAGI_CHUNK_ALIGN;
            std::memcpy(into.data(), block(number).data() + offset, size);
        } else {
            std::memset(into.data(), 0, size);
        }
        address += size;
        into = into.subspan(size);
    }
}

std::vector<uint64_t> PartitionMemory::read_page(uint64_t address)
{
    std::vector<uint64_t> words(page_size / sizeof(uint64_t));
    read(address, {reinterpret_cast<char*>(words.data()), page_size});
    return words;
}

std::vector<Mapping> kernel_mappings(PartitionMemory& memory, const nagi_boot& boot)
{
    TableWalk walk{memory, {}, {}};
    walk.walk(boot.page_table, arch::top_table_level, arch::kernel_address_bits, arch::first_kernel_entry);
    // An LWK that failed early has no table of its own yet.
    if (walk.found.empty() && boot.image % NAGI_CHUNK_ALIGN == 0 && memory.contains(boot.image))
        return {{NAGI_IMAGE_BASE, boot.image, NAGI_CHUNK_ALIGN}};
    return walk.found;
}

std::vector<Mapping> whole_direct_map(const PartitionMemory& memory)
{
    std::vector<Mapping> map;
    for (const nagi_chunk& chunk : memory.chunks())
        append(map, {NAGI_DIRECT_MAP + chunk.start, chunk.start, chunk.size});
    return map;
}

std::vector<Mapping> kernel_direct_map(PartitionMemory& memory, const nagi_boot& boot,
                                       const std::vector<Mapping>& mappings)
{
    PageSearch search{memory, {}, {}};
    for (size_t index = 0; index < memory.chunks().size(); index++) {
        const nagi_chunk& chunk = memory.chunks()[index];
        const auto used_by_lwk = memory.read<nagi_chunk>(boot.chunks + index * sizeof(nagi_chunk)).used;
        search.add(chunk.start, std::clamp(used_by_lwk, chunk.used, chunk.size));
    }
    for (const Mapping& mapping : mappings)
        search.add(mapping.physical, mapping.size);
    search.follow_pointers();

    std::vector<Mapping> map;
    for (const uint64_t page : search.found)
        append(map, {NAGI_DIRECT_MAP + page, page, page_size});
    return map;
}

} // namespace nagi::ihk
