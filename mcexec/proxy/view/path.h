#pragma once

#include <fcntl.h>
#include <linux/limits.h>

#include <array>

#include "mcexec/proxy/shadow/shadow.h"
#include "mcexec/proxy/view/words.h"

namespace nagi::view {

// A path on the stack. One that has outgrown PATH_MAX stays empty, and so names no file.
class Path {
public:
    Path() { cut(0); }
    explicit Path(string_view text) : Path() { *this << text; }

    // The link in /proc through which a descriptor's file can be named and opened again.
    static Path of_link_to(int descriptor);

    Path& operator<<(string_view text);
    void cut(size_t size);

    // Keeps only `part`, which lies within the path.
    void keep(string_view part);

    // Each of these replaces the path, and returns its length or minus an errno.
    long read_link(const char* link, int directory = AT_FDCWD);
    long locate(int descriptor); // Or the working directory, for AT_FDCWD.
    long copy_from_program(uint64_t address) { return adopt(copy_string_from_program(text_, address)); }

    Descriptor open(int flags) const;

    const char* c_str() const { return text_.data(); }
    string_view view() const { return {text_.data(), size_}; }
    size_t size() const { return size_; }
    bool is_absolute() const { return text_[0] == '/'; }

private:
    long adopt(long length);

    std::array<char, PATH_MAX> text_;
    size_t size_ = 0;
    bool too_long_ = false;
};

} // namespace nagi::view
