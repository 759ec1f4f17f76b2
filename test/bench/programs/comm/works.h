// What `exchange` can measure. All ranks run a work, but only rank 0 has windows and figures.
#pragma once

#include "test/bench/programs/comm/library.h"
#include "test/bench/programs/window.h"

namespace bench {

struct Job {
    Meeting& meeting;
    Library& library;
    const unsigned rank = meeting.rank();

    bool is_measured() const { return rank == 0; }

    template <Mark which> void mark() const
    {
        if (is_measured())
            bench::mark<which>();
    }

    void begin(Window& window, Window::Kind kind) const;
    void end(Window& window) const;

    // Each prints lines of JSON.
    void report(std::span<const Window> windows, unsigned operations) const;
    void report(const char* figure, double value) const;
};

// Between two ranks.
void small_message(const Job& job);
void large_message(const Job& job);
void uneven_messages(const Job& job);
void idle_peers(const Job& job);

// Between rank 0 and its neighbours, which the other ranks play in turn.
void overlapped_halo(const Job& job, unsigned neighbours);
void halo_at_once(const Job& job, unsigned neighbours);

enum class Watched { WholeRound, Computing };
void start_compute_wait(const Job& job, Watched watched);

} // namespace bench
