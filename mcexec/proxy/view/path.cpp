#include "mcexec/proxy/view/path.h"

#include "base/text.h"

namespace nagi::view {

// Not /proc/self, which has no descriptors once the first thread has exited.
Path Path::of_link_to(int descriptor)
{
    Text<40> link;
    return Path((link << "/proc/thread-self/fd/" << descriptor).view());
}

Path& Path::operator<<(string_view text)
{
    too_long_ |= size_ + text.size() >= text_.size();
    if (!too_long_)
        std::ranges::copy(text, text_.begin() + size_);
    cut(size_ + text.size());
    return *this;
}

void Path::cut(size_t size)
{
    size_ = too_long_ ? 0 : size;
    text_[size_] = '\0';
}

void Path::keep(string_view part)
{
    __builtin_memmove(text_.data(), part.data(), part.size());
    cut(part.size());
}

long Path::adopt(long length)
{
    if (length >= PATH_MAX)
        length = -ENAMETOOLONG;
    too_long_ = false;
    cut(std::max(length, 0L));
    return length;
}

long Path::read_link(const char* link, int directory)
{
    return adopt(linux_call(SYS_readlinkat, directory, link, text_.data(), text_.size()));
}

long Path::locate(int descriptor)
{
    if (descriptor != AT_FDCWD)
        return read_link(of_link_to(descriptor).c_str());
    const long size = linux_call(SYS_getcwd, text_.data(), text_.size());
    return adopt(size > 0 ? size - 1 : size);
}

Descriptor Path::open(int flags) const
{
    return Descriptor(linux_call(SYS_openat, AT_FDCWD, c_str(), flags));
}

} // namespace nagi::view
