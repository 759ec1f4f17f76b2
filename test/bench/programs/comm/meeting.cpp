#include "test/bench/programs/comm/meeting.h"

#include "test/bench/programs/window.h"

#include <algorithm>
#include <atomic>
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace bench {

constexpr unsigned most_ranks = 64;
constexpr size_t longest_address = 1024;

struct Meeting::Board {
    std::atomic<unsigned> joined;
    std::atomic<uint32_t> first_has_reached; // The turn of rank 0.
    std::atomic<uint32_t> arrivals_of_others;
    std::atomic<uint32_t> others_may_leave;  // A turn, and a futex.
    std::atomic<uint32_t> disputed_turns[2]; // A rank can be one turn ahead of another that still reads.
    alignas(8) std::byte addresses[most_ranks][longest_address];
};

Meeting::Meeting(const char* path, unsigned ranks) : ranks_(ranks)
{
    if (ranks < 2 || ranks > most_ranks)
        errx(2, "there must be 2 to %u ranks", most_ranks);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    require(file >= 0 && ftruncate(file, sizeof(Board)) == 0, path);
    void* const mapped = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(mapped != MAP_FAILED, path);
    close(file);
    board_ = static_cast<Board*>(mapped);
}

void Meeting::join(std::span<const std::byte> address)
{
    rank_ = board_->joined++;
    if (rank_ >= ranks_)
        errx(2, "the meeting already has its %u ranks", ranks_);
    if (address.size() > longest_address)
        errx(1, "an address of %zu bytes is longer than %zu", address.size(), longest_address);
    std::ranges::copy(address, board_->addresses[rank_]);
    wait();
}

const void* Meeting::address_of(unsigned rank) const { return board_->addresses[rank]; }

bool Meeting::all_agree(bool agrees)
{
    std::atomic<uint32_t>& disputed = board_->disputed_turns[++turn_ % 2];
    if (!agrees)
        disputed = turn_;
    if (rank_ == 0) {
        board_->first_has_reached = turn_;
        spin_until([&] { return board_->arrivals_of_others >= turn_ * (ranks_ - 1); });
    } else {
        wait_as_other();
    }
    return disputed != turn_;
}

// They share a CPU. So all sleep but the last to come, which spins for rank 0.
void Meeting::wait_as_other()
{
    std::atomic<uint32_t>& may_leave = board_->others_may_leave;
    if (++board_->arrivals_of_others < turn_ * (ranks_ - 1)) {
        while (may_leave != turn_)
            syscall(SYS_futex, &may_leave, FUTEX_WAIT, turn_ - 1, nullptr);
        return;
    }
    spin_until([&] { return board_->first_has_reached >= turn_; });
    may_leave = turn_;
    if (ranks_ > 2)
        syscall(SYS_futex, &may_leave, FUTEX_WAKE, ranks_);
}

} // namespace bench
