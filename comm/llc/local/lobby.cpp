#include "comm/llc/local/lobby.h"

#include <cinttypes>
#include <cstdio>
#include <tuple>

#include <fcntl.h>

namespace nagi::llc {

std::string lobby_name(uint64_t id) { return fmt::format("llc-{:016x}", id); }

// The name tells the file from whatever else has come to have that pid and descriptor.
LobbyPath find_lobby(const Address& owner)
{
    LobbyPath found{};
    std::array<char, 48> wanted{}, target{};
    std::snprintf(found.path.data(), found.path.size(), "/proc/%d/fd/%d", static_cast<int>(owner.pid),
                  static_cast<int>(owner.lobby_file));
    std::snprintf(wanted.data(), wanted.size(), "/memfd:llc-%016" PRIx64 " (deleted)", owner.id);
    found.is_hidden = readlink(found.path.data(), target.data(), target.size() - 1) < 0 && errno == EACCES;
    found.is_there = target == wanted;
    return found;
}

ProcessState state_of(const Address& owner)
{
    std::array<char, 32> path{};
    std::array<char, 1024> text{};
    std::snprintf(path.data(), path.size(), "/proc/%d/stat", static_cast<int>(owner.pid));
    if (const int file = open(path.data(), O_RDONLY | O_CLOEXEC); file >= 0) {
        std::ignore = read(file, text.data(), text.size() - 1);
        close(file);
    }
    // After the name come the state and, 20 fields later, the size of the address space.
    const char* const name_end = std::strrchr(text.data(), ')');
    char state = 0;
    unsigned long size = 0;
    if (name_end)
        std::sscanf(name_end,
                    ") %c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %*u %*u %*d %*d %*d %*d %*d %*d %*u %lu",
                    &state, &size);
    return size == 0                      ? ProcessState::Ended
           : state == 'T' || state == 't' ? ProcessState::Stopped
                                          : ProcessState::Running;
}

} // namespace nagi::llc
