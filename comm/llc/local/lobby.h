// What a context shows to the processes of its node: a file in memory, with the lobby and then a ring for
// each seat. They open it through /proc, so it is as private as the process, and leaves nothing behind.
#pragma once

#include <string>

#include <linux/futex.h>

#include "comm/llc/local/ring.h"
#include "comm/llc/support/fault_guard.h"
#include "comm/llc/support/spin.h"
#include "comm/llc/wire/address.h"

namespace nagi::llc {

struct alignas(cache_line) Seat {
    Address visitor;
    std::atomic<uint32_t> has_ring;
    std::atomic<uint32_t> is_turned_away;
    std::atomic<uint32_t> accesses; // The visitor's threads that are in the owner's memory
};

struct Lobby {
    static constexpr size_t max_seats = 16384;
    static constexpr size_t max_regions = 65536;

    static size_t ring_offset(size_t seat)
    {
        return round_up(sizeof(Lobby), page_size) + seat * round_up(sizeof(Ring), page_size);
    }

    // The owner's utility thread holds a robust mutex, so Linux says here when it dies or calls exec.
    bool is_open() const
    {
        return __atomic_load_n(&presence.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK;
    }

    uint32_t version;
    uint64_t own_address; // Of this lobby, in its owner
    int64_t segment;      // XPMEM's, or -1
    pthread_mutex_t presence;
    std::atomic<uint32_t> shut; // While it is not 0, no access begins

    alignas(longest_cache_line) std::atomic<uint32_t> seats_taken;
    std::atomic<uint32_t> rings_made;
    alignas(longest_cache_line) std::atomic<int> cpu;         // Where the owner last waited long
    alignas(longest_cache_line) std::atomic<bool> is_waiting; // It has nothing better to do than help

    alignas(longest_cache_line) Seat seats[max_seats]; // The first is the owner's
    std::atomic<uint64_t> secrets[max_regions];
};

// The name of the file.
std::string lobby_name(uint64_t id);

struct LobbyPath {
    std::array<char, 48> path;
    bool is_there;
    bool is_hidden; // From this process. So is any that has ended and has not been waited for
};

enum class ProcessState { Running, Stopped, Ended };

// These two do not allocate.
LobbyPath find_lobby(const Address& owner);
ProcessState state_of(const Address& owner);

// While one of these lasts, no region of the lobby's owner ends.
class Pass {
public:
    Pass(Lobby& lobby, Seat& seat) : lobby_(lobby), seat_(seat)
    {
        // Pairs with Inbox::shut(): of two who come at once, at least one sees the other.
        for (++seat_.accesses; lobby_.shut != 0 && lobby_.is_open(); ++seat_.accesses) {
            --seat_.accesses;
            spin_until([&] { return lobby_.shut == 0 || !lobby_.is_open(); });
        }
    }

    Pass(const Pass&) = delete;
    ~Pass() { seat_.accesses.fetch_sub(1, std::memory_order_release); }

    int verdict(uint16_t slot, uint64_t secret) const
    {
        if (!lobby_.is_open())
            return -EPIPE;
        return secret == 0 || lobby_.secrets[slot].load(std::memory_order_relaxed) == secret ? 0 : -EACCES;
    }

    template <class Access> int access(uint16_t slot, uint64_t secret, Access access) const
    {
        const int result = verdict(slot, secret);
        return result != 0 || guarded(access) ? result : lobby_.is_open() ? -EFAULT : -EPIPE;
    }

private:
    Lobby& lobby_;
    Seat& seat_;
};

} // namespace nagi::llc
