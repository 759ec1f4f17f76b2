#include "comm/llc/local/lobby.h"

#include <cinttypes>
#include <cstdio>

namespace nagi::llc {

std::string lobby_name(uint64_t id) { return fmt::format("llc-{:016x}", id); }

// The name tells the file from whatever else has come to have that pid and descriptor.
std::optional<LobbyPath> find_lobby(const Address& owner)
{
    LobbyPath path{}, wanted{}, found{};
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", static_cast<int>(owner.pid),
                  static_cast<int>(owner.lobby_file));
    std::snprintf(wanted.data(), wanted.size(), "/memfd:llc-%016" PRIx64 " (deleted)", owner.id);
    // If only the rights are lacking, it is for open() to say so.
    if (readlink(path.data(), found.data(), found.size() - 1) < 0 ? errno == EACCES : found == wanted)
        return path;
    return std::nullopt;
}

} // namespace nagi::llc
