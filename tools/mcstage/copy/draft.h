// Copies that are written under a hidden name, synced in batches, read back and compared.
#pragma once

#include "tools/mcstage/copy/packed.h"

#include <map>

namespace nagi::stage {

// Whether the name is a draft's, a store's or another of mcstage's own in the global directory.
bool is_own_name(std::string_view name);
std::string random_id();
// A name in `directory` that no other draft has. There it inherits the striping and the quota.
std::string draft_path(const std::string& directory, const std::string& run_id);

// What is to be copied: a file, which may be packed, a directory, a symbolic link or a pipe.
class Source {
public:
    explicit Source(const std::string& path, bool packed = false);
    Source(const Source&) = delete;

    size_t read(std::span<char> buffer, uint64_t offset);
    // Where the next byte that is not in a hole may be.
    uint64_t skip_hole(uint64_t offset) const;
    bool same_contents(Source& other);
    // The owner and group where that is allowed, extended attributes, the mode and the times.
    void give_attributes(const Fd& to, const std::string& name) const;

    const std::string path;
    Metadata meta = {}; // with the size of the contents
    std::string target; // of a link
    std::map<std::string, std::string> attributes;

private:
    Fd file_;
    std::optional<Unpacker> unpacker_;
};

// Told how many bytes were just written. It may throw to abandon the work.
using OnChunk = std::function<void(uint64_t bytes)>;

// Goes away again unless it has been renamed.
class Draft {
public:
    // `store` is needed only for equal blocks.
    Draft(Source& source, std::string path, const OnChunk& on_chunk, Packing packing = {},
          const std::string& store = "");
    // A further name for a file that has arrived.
    Draft(const std::string& file, std::string path);
    Draft(const Draft&) = delete;
    ~Draft();

    const std::string& path() const { return path_; }
    bool is_packed() const { return packing_.any(); }
    void rename_to(const std::string& name);
    bool rename_to_new(const std::string& name);
    // The open file. The draft cannot be checked afterwards.
    Fd take_file() { return std::move(file_); }

    // Puts drafts on storage, with one sync if they are many, and drops this node's cache of them.
    static void sync(const std::vector<Draft*>& drafts);
    // After sync(): throws unless it reads back as it was written.
    void check(const OnChunk& on_chunk) const;

private:
    void write(Source& source, const OnChunk& on_chunk, const std::string& store);

    std::string path_;
    Packing packing_;
    Fd file_;
    bool renamed_ = false;
    uint64_t size_ = 0;
    uint64_t digest_ = 0;
    std::vector<std::pair<uint64_t, uint64_t>> stretches_; // the starts and ends of what was read
};

// With one sync if they are many.
void sync_directories(const std::vector<std::string>& directories);

} // namespace nagi::stage
