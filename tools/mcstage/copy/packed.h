// Packed files: compressed, or made of blocks that are stored once. docs/mcstage.md gives the format.
#pragma once

#include "tools/mcstage/support/files.h"

#include <memory>
#include <mutex>

namespace nagi::stage {

constexpr const char* packed_suffix = ".mcstage.zst";
// Holds the shared blocks, and marks a directory in or below which files may be packed.
constexpr const char* store_name = ".mcstage-store";

struct Packing {
    bool compress = false;
    bool dedup = false;

    bool any() const { return compress || dedup; }
    bool operator==(const Packing&) const = default;
};

// Whether packing may gain anything, and would leave the file usable.
bool suits_packing(const Metadata& meta, const std::string& path);
// The stores in `directory` and above it, nearest first.
std::vector<std::string> stores_for(const std::string& directory);
// Makes the store of `directory`. While the result is open, no restore removes it.
Fd use_store(const std::string& directory);
// Of the contents.
uint64_t unpacked_size(const Fd& file, const std::string& name);

struct Block {
    uint32_t size;
    uint32_t stored; // bytes in the packed file itself, or 0 if the block is in a store
    uint64_t hash_high;
    uint64_t hash_low;
};

class Packer {
public:
    Packer(const Fd& file, std::string name, Packing packing, std::string store);

    // Each returns how many bytes it has written.
    uint64_t add(std::string_view bytes);
    uint64_t finish();

private:
    uint64_t put(std::string_view bytes);
    uint64_t put_in_store(const Block& block, std::string_view bytes);

    const Fd& file_;
    std::string name_;
    Packing packing_;
    std::string store_;
    std::string pending_;
    std::vector<Block> blocks_;
    uint64_t size_ = 0;
    uint64_t offset_ = 0;
};

// Reads at any offset, from any thread. Each block is checked against its hash.
class Unpacker {
public:
    Unpacker(const Fd& file, std::string name);

    uint64_t size() const { return starts_.back(); }
    size_t read(std::span<char> buffer, uint64_t offset);

private:
    void load(size_t index);

    const Fd& file_;
    std::string name_;
    std::vector<std::string> stores_;
    std::vector<Block> blocks_;
    std::vector<uint64_t> starts_{0};  // of each block in the contents, and the end
    std::vector<uint64_t> offsets_{0}; // the same in the packed file

    std::mutex mutex_;
    std::optional<size_t> loaded_;
    std::string bytes_;
};

} // namespace nagi::stage
