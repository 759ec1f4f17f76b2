// How ranks take turns and swap addresses without the library that is being measured.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

class Meeting {
public:
    // All ranks name the same file, which starts empty.
    Meeting(const char* path, unsigned ranks);

    unsigned ranks() const { return ranks_; }

    // For a library without a launcher: gives the caller a rank, and returns once all have an address.
    void join(std::span<const std::byte> address);
    const void* address_of(unsigned rank) const;

    // For a library with a launcher.
    void join_as(unsigned rank) { rank_ = rank; }
    unsigned rank() const { return rank_; }

    // These return once all ranks have come. Rank 0 only spins, and so never enters the kernel.
    void wait() { all_agree(true); }
    bool all_agree(bool agrees);

private:
    struct Board;

    void wait_as_other();

    Board* board_;
    const unsigned ranks_;
    unsigned rank_ = 0;
    uint32_t turn_ = 0;
};

} // namespace bench
