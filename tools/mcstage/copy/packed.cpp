#include "tools/mcstage/copy/packed.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <random>

#include <fmt/core.h>
#include <sys/file.h>
#include <xxhash.h>
#include <zstd.h>

namespace nagi::stage {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Block) == 24);

constexpr size_t longest_block = 1 << 20;
constexpr std::array<char, 8> magic{'m', 'c', 's', 't', 'a', 'g', 'e', '1'};

struct IndexHeader {
    uint32_t kind;
    uint32_t size;
};

struct Trailer {
    uint64_t size;
    uint64_t blocks;
    std::array<char, 8> magic;
};

template <class Item> std::span<char> bytes_of(Item* items, size_t count = 1)
{
    return {reinterpret_cast<char*>(items), count * sizeof(Item)};
}

[[noreturn]] void damaged(const std::string& name, std::string_view why)
{
    throw std::runtime_error(fmt::format("cannot unpack '{}': {}", name, why));
}

// The contents choose where a block ends, so that an insertion changes only the blocks around it.
size_t length_by_contents(std::string_view bytes)
{
    constexpr size_t shortest = 64 << 10;
    constexpr int rarity = 17;
    static const auto gear = [] {
        std::array<uint64_t, 256> table{};
        std::generate(table.begin(), table.end(), std::mt19937_64());
        return table;
    }();
    uint64_t hash = 0;
    for (size_t at = shortest; at < bytes.size(); ++at) {
        hash = (hash << 1) + gear[static_cast<unsigned char>(bytes[at])];
        if (hash >> (64 - rarity) == 0)
            return at;
    }
    return bytes.size();
}

std::string compress(std::string_view bytes)
{
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                    ZSTD_freeCCtx);
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(),
                                          bytes.size(), ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        throw std::runtime_error(std::string("cannot compress: ") + ZSTD_getErrorName(size));
    frame.resize(size);
    return frame;
}

// Empty if it is no frame of that size.
std::string expand(std::string_view frame, size_t size)
{
    std::string bytes(size, '\0');
    return ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) == size ? bytes : "";
}

bool is_intact(const Block& block, std::string_view bytes)
{
    return XXH128_isEqual(XXH3_128bits(bytes.data(), bytes.size()), {block.hash_low, block.hash_high});
}

std::string path_in(const std::string& store, const Block& block)
{
    return fmt::format("{}/{:02x}/{:016x}{:016x}", store, block.hash_high >> 56, block.hash_high,
                       block.hash_low);
}

// Empty if the store lacks an intact copy.
std::string fetch(const std::string& store, const Block& block)
{
    const std::string path = path_in(store, block);
    if (!metadata_of(path))
        return "";
    std::string bytes(block.size, '\0');
    bytes.resize(read_at(open_file(path, O_RDONLY), bytes, 0, path));
    if (bytes.size() < block.size)
        bytes = expand(bytes, block.size);
    return is_intact(block, bytes) ? bytes : "";
}

Trailer read_trailer(const Fd& file, const std::string& name)
{
    const uint64_t size = metadata_of(file).st_size;
    Trailer trailer = {};
    if (size >= sizeof(IndexHeader) + sizeof trailer)
        read_at(file, bytes_of(&trailer), size - sizeof trailer, name);
    if (trailer.magic != magic || trailer.blocks > (size - sizeof trailer) / sizeof(Block))
        damaged(name, "it is cut short, or not packed by this version of mcstage");
    return trailer;
}

} // namespace

bool suits_packing(const Metadata& meta, const std::string& path)
{
    const size_t name_size = path.size() - path.rfind('/') - 1;
    return S_ISREG(meta.st_mode) && meta.st_size > 4096 && meta.st_nlink == 1 && (meta.st_mode & S_IRUSR) &&
           name_size + std::string_view(packed_suffix).size() <= NAME_MAX;
}

std::vector<std::string> stores_for(const std::string& directory)
{
    std::vector<std::string> stores;
    for (std::string above = directory; !above.empty(); above = parent_of(above))
        if (std::string store = join(above, store_name); access(store.c_str(), F_OK) == 0)
            stores.push_back(std::move(store));
    return stores;
}

Fd use_store(const std::string& directory)
{
    // Private, since a block is readable by whoever can read the store.
    const std::string store = join(directory, store_name);
    if (mkdir(store.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        fail("create", store);
    Fd lock = open_file(store, O_RDONLY | O_DIRECTORY);
    flock(lock.get(), LOCK_SH);
    if (metadata_of(lock).st_nlink == 0)
        return use_store(directory);
    return lock;
}

uint64_t unpacked_size(const Fd& file, const std::string& name) { return read_trailer(file, name).size; }

Packer::Packer(const Fd& file, std::string name, Packing packing, std::string store)
    : file_(file), name_(std::move(name)), packing_(packing), store_(std::move(store))
{
}

uint64_t Packer::add(std::string_view bytes)
{
    uint64_t written = 0;
    for (pending_ += bytes; pending_.size() >= longest_block;)
        written += put(std::string_view(pending_).substr(0, longest_block));
    return written;
}

uint64_t Packer::finish()
{
    uint64_t written = 0;
    while (!pending_.empty())
        written += put(pending_);
    Trailer trailer{size_, blocks_.size(), magic};
    const std::span<char> index = bytes_of(blocks_.data(), blocks_.size());
    if (index.size() > UINT32_MAX - sizeof trailer)
        refuse(EFBIG);
    // zstd skips the first kind. It refuses the second, which it would take for an empty file.
    IndexHeader header{packing_.dedup ? 0x6473636dU : ZSTD_MAGIC_SKIPPABLE_START,
                       static_cast<uint32_t>(index.size() + sizeof trailer)};
    for (const std::span<char> part : {bytes_of(&header), index, bytes_of(&trailer)}) {
        write_at(file_, {part.data(), part.size()}, offset_, name_);
        offset_ += part.size();
        written += part.size();
    }
    return written;
}

// Takes one block from the start of `pending_`.
uint64_t Packer::put(std::string_view bytes)
{
    if (packing_.dedup)
        bytes = bytes.substr(0, length_by_contents(bytes));
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    const std::string frame = packing_.dedup ? "" : compress(bytes);
    blocks_.push_back(
        {static_cast<uint32_t>(bytes.size()), static_cast<uint32_t>(frame.size()), hash.high64, hash.low64});
    write_at(file_, frame, offset_, name_);
    const uint64_t written = packing_.dedup ? put_in_store(blocks_.back(), bytes) : frame.size();
    offset_ += frame.size();
    size_ += bytes.size();
    pending_.erase(0, bytes.size());
    return written;
}

uint64_t Packer::put_in_store(const Block& block, std::string_view bytes)
{
    const std::string path = path_in(store_, block);
    if (const std::string known = fetch(store_, block); !known.empty()) {
        if (known != bytes)
            throw std::runtime_error("'" + path + "' is another block with the same hash");
        return 0;
    }
    const std::string frame = packing_.compress ? compress(bytes) : "";
    if (packing_.compress && frame.size() < bytes.size())
        bytes = frame;
    mkdir(parent_of(path).c_str(), S_IRWXU);
    const std::string draft = join(store_, fs::path(name_).filename());
    try {
        const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
        write_at(file, bytes, 0, draft);
        // Another node may rely on the block as soon as it has its name.
        must(fsync(file.get()), "write", draft);
        posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
        must(rename(draft.c_str(), path.c_str()), "create", path);
    } catch (...) {
        unlink(draft.c_str());
        throw;
    }
    return bytes.size();
}

Unpacker::Unpacker(const Fd& file, std::string name)
    : file_(file), name_(std::move(name)), stores_(stores_for(parent_of(name_)))
{
    const Trailer trailer = read_trailer(file, name_);
    blocks_.resize(trailer.blocks);
    const std::span<char> index = bytes_of(blocks_.data(), blocks_.size());
    const uint64_t index_offset = metadata_of(file).st_size - sizeof trailer - index.size();
    read_at(file, index, index_offset, name_);
    for (const Block& block : blocks_) {
        if (block.size == 0 || block.size > longest_block || block.stored > ZSTD_COMPRESSBOUND(longest_block))
            damaged(name_, "its index is damaged");
        starts_.push_back(starts_.back() + block.size);
        offsets_.push_back(offsets_.back() + block.stored);
    }
    if (size() != trailer.size || offsets_.back() + sizeof(IndexHeader) != index_offset)
        damaged(name_, "its index is damaged");
}

size_t Unpacker::read(std::span<char> buffer, uint64_t offset)
{
    const std::lock_guard lock(mutex_);
    size_t done = 0;
    while (done < buffer.size() && offset + done < size()) {
        const size_t index =
            std::upper_bound(starts_.begin(), starts_.end(), offset + done) - starts_.begin() - 1;
        if (loaded_ != index)
            load(index);
        done += bytes_.copy(&buffer[done], buffer.size() - done, offset + done - starts_[index]);
    }
    return done;
}

void Unpacker::load(size_t index)
{
    const Block& block = blocks_[index];
    loaded_.reset();
    bytes_.clear();
    if (block.stored > 0) {
        std::string frame(block.stored, '\0');
        read_at(file_, frame, offsets_[index], name_);
        bytes_ = expand(frame, block.size);
        if (!is_intact(block, bytes_))
            damaged(name_, fmt::format("the block at byte {} is damaged", starts_[index]));
    }
    for (auto store = stores_.begin(); bytes_.empty(); ++store) {
        if (store == stores_.end())
            damaged(name_, "no directory above it has an intact " + path_in(store_name, block));
        bytes_ = fetch(*store, block);
    }
    loaded_ = index;
}

} // namespace nagi::stage
