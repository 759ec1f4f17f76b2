// Descriptors and whole files.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nagi::ihk {

class File {
public:
    explicit File(int descriptor) : descriptor_(descriptor) {}
    File(const std::string& path, int flags, mode_t mode = 0);
    File(File&& other) noexcept : descriptor_(other.release()) {}
    File& operator=(File&&) = delete;
    ~File()
    {
        if (descriptor_ >= 0)
            close(descriptor_);
    }

    int get() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

// Gives nothing if it cannot be read.
std::optional<std::string> read_text(const std::string& path);

// Without its line break. Empty if the file cannot be read.
std::string first_line_of(const std::string& path);

// Returns false, with errno set, if the file did not take it all.
bool write_text(const std::string& path, std::string_view text, int more_flags = 0);

// The entries whose names are numbers, as in /proc, in rising order. Gives none if it cannot be read.
std::vector<unsigned> numbered_entries(const std::string& directory, std::string_view prefix = "");

} // namespace nagi::ihk
