#include "ihk/lib/file.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "ihk/lib/error.h"

namespace nagi::ihk {

File::File(const std::string& path, int flags, mode_t mode)
    : File(open(path.c_str(), flags | O_CLOEXEC, mode))
{
    check(descriptor_ >= 0, "open", path);
}

std::optional<std::string> read_text(const std::string& path)
{
    const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> block;
    ssize_t size = 0;
    while ((size = read(file.get(), block.data(), block.size())) > 0)
        text.append(block.data(), size);
    return size == 0 ? std::optional(text) : std::nullopt;
}

std::string first_line_of(const std::string& path)
{
    const std::string text = read_text(path).value_or("");
    return text.substr(0, text.find('\n'));
}

bool write_text(const std::string& path, std::string_view text, int more_flags)
{
    const File file(open(path.c_str(), O_WRONLY | O_CLOEXEC | more_flags, 0600));
    if (file.get() < 0)
        return false;
    errno = ENOSPC; // A short write sets none.
    return write(file.get(), text.data(), text.size()) == std::ssize(text);
}

std::vector<unsigned> numbered_entries(const std::string& directory, std::string_view prefix)
{
    std::vector<unsigned> numbers;
    if (DIR* const listing = opendir(directory.c_str())) {
        while (const dirent* const entry = readdir(listing)) {
            if (!std::string_view(entry->d_name).starts_with(prefix))
                continue;
            char* end = nullptr;
            const unsigned number = std::strtoul(entry->d_name + prefix.size(), &end, 10);
            if (*end == '\0')
                numbers.push_back(number);
        }
        closedir(listing);
    }
    std::sort(numbers.begin(), numbers.end());
    return numbers;
}

} // namespace nagi::ihk
