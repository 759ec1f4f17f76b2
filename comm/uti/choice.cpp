#include "comm/uti/choice.h"

#include <fnmatch.h>

#include <algorithm>

namespace nagi::uti {
namespace {

constexpr const char* of_mpi[] = {"libmpi",   "libopen-pal", "libopen-rte", "mca_*", "libpmix",
                                  "libmpich", "libucs",      "libuct",      "libucp"};

} // namespace

Choice::Choice(std::string_view list)
{
    while (!list.empty()) {
        const std::string_view pattern = list.substr(0, list.find(','));
        if (pattern == "mpi")
            patterns_.insert(patterns_.end(), std::begin(of_mpi), std::end(of_mpi));
        else if (!pattern.empty())
            patterns_.emplace_back(pattern);
        list.remove_prefix(std::min(pattern.size() + 1, list.size()));
    }
}

bool Choice::has_name(const char* name) const
{
    return std::ranges::any_of(
        patterns_, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name, 0) == 0; });
}

bool Choice::has_library(std::string_view path) const
{
    const std::string file(path.substr(path.rfind('/') + 1));
    const size_t suffix = file.find(".so");
    return suffix != file.npos && (has_name(file.c_str()) || has_name(file.substr(0, suffix).c_str()));
}

} // namespace nagi::uti
