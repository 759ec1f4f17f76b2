// An LWK's memory as a dump sees it. Nothing in it is trusted, for the LWK has usually crashed.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "base/address.h"
#include "ihk/abi/boot.h"

namespace nagi::ihk {

class PartitionMemory {
public:
    // Blocks have NAGI_CHUNK_ALIGN bytes, and are counted through the chunks.
    using ReadBlock = std::function<std::vector<char>(uint64_t block)>;

    PartitionMemory(std::vector<nagi_chunk> chunks, ReadBlock read_block);

    const std::vector<nagi_chunk>& chunks() const { return chunks_; }
    bool contains(uint64_t address) const { return chunk_at(address) != nullptr; }

    // What lies outside the partition reads as zeros.
    void read(uint64_t address, std::span<char> into);

    template <class Record> Record read(uint64_t address)
    {
        Record record;
        read(address, {reinterpret_cast<char*>(&record), sizeof record});
        return record;
    }

    std::vector<uint64_t> read_page(uint64_t address);

private:
    const nagi_chunk* chunk_at(uint64_t address) const;
    const std::vector<char>& block(uint64_t number);

    std::vector<nagi_chunk> chunks_;
    std::vector<uint64_t> first_blocks_;
    ReadBlock read_block_;
    std::map<uint64_t, std::vector<char>> cache_;
};

struct Mapping {
    uint64_t address;
    uint64_t physical;
    uint64_t size;
};

// The kernel's image, stacks and tables: all that it maps beside the direct map.
std::vector<Mapping> kernel_mappings(PartitionMemory& memory, const nagi_boot& boot);

// The direct map of all the memory, in rising order.
std::vector<Mapping> whole_direct_map(const PartitionMemory& memory);

// The direct map of the kernel's own pages: the boot's, those of `mappings`, and all that these point to.
std::vector<Mapping> kernel_direct_map(PartitionMemory& memory, const nagi_boot& boot,
                                       const std::vector<Mapping>& mappings);

} // namespace nagi::ihk
