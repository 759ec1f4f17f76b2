// Writes a record of a machine's topology, in the layout of topology_record.h.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace nagi {

// Its paths are relative to the record. Each method throws std::system_error.
class RecordDraft {
public:
    using Path = std::filesystem::path;

    static constexpr mode_t placeholder = S_ISVTX;

    // The record appears whole or not at all. One that exists is kept.
    static void publish(const Path& record, const std::function<void(RecordDraft&)>& fill);

    void make_directory(const Path& path, mode_t mark = 0);
    void make_file(const Path& path, const std::string& text, mode_t mark = 0);
    void make_link(const Path& path, const Path& target);

private:
    explicit RecordDraft(Path folder) : folder_(std::move(folder)) {}

    Path folder_;
    std::map<std::pair<std::string, mode_t>, Path> written_;
};

// For a call on `path` that sets errno.
void check_recording(bool done, const RecordDraft::Path& path);

} // namespace nagi
