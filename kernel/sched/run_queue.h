#pragma once

#include <algorithm>
#include <cstdint>

#include "base/list.h"
#include "ihk/abi/mailbox.h"

namespace nagi {

// The threads that wait for one core, by rank. Within a rank, one that has some of its turn left goes first,
// so a thread that mostly sleeps runs at once. A new turn is due one stride after the last, on a clock that
// only counts turns. So each gets its share, and none starves.
template <class T> class RunQueue {
public:
    // Returns whether it may want the core at once.
    bool push(T& thread, int64_t whole_turn)
    {
        if (thread.turn_left > 0 && threads_.empty()) [[likely]] {
            threads_.push_front(thread);
            return true;
        }
        return insert(thread, whole_turn);
    }

    T* pop() { return threads_.pop_front(); }

    // Whether the thread that has the core keeps it. If its turn is over, it then begins another.
    bool lets_go_on(T& running, bool turn_is_over)
    {
        const T* const next = threads_.first();
        const nagi_priority own = running.priority();
        if (!next)
            return true;
        if (own.rank != next->priority().rank)
            return own.rank > next->priority().rank &&
                   (!turn_is_over || ++turns_by_rank_ % turns_in_a_second != 0);
        if (!turn_is_over)
            return own.rank != 0 || next->priority().is_meek;
        if (own.rank != 0)
            return own.stride == 0;
        const uint64_t due = next_due(running);
        if (due >= next->due)
            return false;
        running.due = due;
        return true;
    }

    // Takes the movable thread that would wait longest.
    template <class Movable> T* steal(Movable movable)
    {
        for (T* thread = threads_.last(); thread; thread = threads_.before(*thread)) {
            if (movable(*thread)) {
                threads_.remove(*thread);
                return thread;
            }
        }
        return nullptr;
    }

private:
    // So often a lower rank gets a turn, or a thread that has been killed could never end.
    static constexpr unsigned turns_in_a_second = 333;

    // For a thread whose turn is over. It may have slept for long, or come from another core's clock.
    uint64_t next_due(const T& thread)
    {
        const uint64_t stride = thread.priority().stride;
        clock_ = std::clamp(thread.due, clock_, clock_ + stride);
        return std::clamp(thread.due + stride, clock_, clock_ + stride);
    }

    [[gnu::noinline]] bool insert(T& thread, int64_t whole_turn)
    {
        const bool has_time_left = thread.turn_left > 0;
        if (!has_time_left) {
            thread.turn_left = whole_turn;
            thread.due = next_due(thread);
        }
        const unsigned rank = thread.priority().rank;
        T* ahead = nullptr;
        if (has_time_left && rank == 0) {
            for (T* first = threads_.first(); first && first->priority().rank != 0;
                 first = first->queue_link.next)
                ahead = first;
        } else {
            for (ahead = threads_.last(); ahead && goes_before(thread, *ahead);)
                ahead = threads_.before(*ahead);
        }
        threads_.insert_after(ahead, thread);
        return !ahead && (has_time_left || rank != 0);
    }

    static bool goes_before(const T& one, const T& other)
    {
        const unsigned rank = one.priority().rank, others = other.priority().rank;
        return rank != others ? rank > others : rank == 0 && one.due < other.due;
    }

    List<T, &T::queue_link> threads_;
    uint64_t clock_ = 0;
    unsigned turns_by_rank_ = 0;
};

} // namespace nagi
