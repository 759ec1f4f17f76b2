#pragma once

#include <algorithm>
#include <cstdint>

#include "base/address.h"
#include "base/list.h"
#include "base/result.h"
#include "kernel/cpu/locked.h"

namespace nagi {

// Who waits on which word of one address space. A check runs under the buckets' locks, so it must not fault.
//
// It starts with one bucket, and its owner makes it grow. Each bucket has a cache line to itself.
template <class Sleeper> class FutexTable {
public:
    using Key = uint64_t;
    static constexpr uint32_t any_bit = ~uint32_t{0};

    struct Waiter {
        Waiter(Sleeper& who, Key word, uint32_t wanted) : sleeper(who), key(word), bits(wanted) {}

        Sleeper& sleeper;
        std::atomic<Key> key;
        uint32_t bits;
        std::atomic<bool> woken = false;
        Link<Waiter> link{};
    };

    struct Waiters : List<Waiter, &Waiter::link> {
        bool have_moved = false; // To a larger table.
    };
    struct alignas(64) Bucket : Locked<Waiters> {};

    // The buckets lie in pages, whose addresses are in a directory. Zeroed memory makes empty ones.
    static constexpr size_t buckets_per_page = page_size / sizeof(Bucket);
    struct Size {
        Bucket* const* directory;
        unsigned bits;
    };

    FutexTable() = default;
    FutexTable(const FutexTable&) = delete;

    size_t bucket_count() const { return size_t{1} << size_.load()->bits; }

    // One caller at a time. Others may still look into the old buckets, so all must last as long as the
    // table.
    void grow(const Size& larger)
    {
        const Size& old = *size_.load();
        for (size_t index = 0; index < size_t{1} << old.bits; index++) {
            const auto waiters = at(old, index).lock();
            while (Waiter* const waiter = waiters->pop_front())
                bucket_in(larger, waiter->key).lock()->push_back(*waiter);
            waiters->have_moved = true;
        }
        size_ = &larger;
    }

    template <class Check> Result<void> enqueue(Waiter& waiter, Check check)
    {
        return with_bucket(waiter.key, [&](Waiters& waiters) -> Result<void> {
            TRY(check());
            waiters.push_back(waiter);
            return {};
        });
    }

    // Every waiter ends with this, which also waits for its waker to be done with it. Returns `woken`.
    bool leave(Waiter& waiter)
    {
        for (;;) {
            const Key key = waiter.key;
            const bool was_there = with_bucket(key, [&](Waiters& waiters) {
                if (waiter.key != key)
                    return false;
                if (!waiter.woken)
                    waiters.remove(waiter);
                return true;
            });
            if (was_there)
                return waiter.woken;
        }
    }

    long wake(Key key, long most, uint32_t bits = any_bit)
    {
        return with_bucket(key, [&](Waiters& waiters) { return wake_in(waiters, key, most, bits); });
    }

    // Returns how many were woken or moved.
    template <class Check> Result<long> requeue(Key from, Key to, long to_wake, long to_move, Check check)
    {
        const auto with_both = [&](Waiters& source, Waiters& target) -> Result<long> {
            TRY(check());
            const long woken = wake_in(source, from, to_wake, any_bit);
            long moved = 0;
            for (Waiter& waiter : source) {
                if (waiter.key != from || moved == to_move)
                    continue;
                moved++;
                if (&source != &target) {
                    source.remove(waiter);
                    target.push_back(waiter);
                }
                waiter.key = to;
            }
            return woken + moved;
        };
        for (;; spin_once()) {
            const Size& size = *size_.load();
            Bucket& source = bucket_in(size, from);
            Bucket& target = bucket_in(size, to);
            const auto lower = std::min(&source, &target)->lock();
            if (lower->have_moved)
                continue;
            if (&source == &target)
                return with_both(*lower, *lower);
            if (const auto higher = std::max(&source, &target)->lock(); !higher->have_moved)
                return &source < &target ? with_both(*lower, *higher) : with_both(*higher, *lower);
        }
    }

    bool has_waiter(Key key)
    {
        return with_bucket(key, [&](const Waiters& waiters) {
            for (const Waiter& waiter : waiters) {
                if (waiter.key == key)
                    return true;
            }
            return false;
        });
    }

private:
    static constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

    static Bucket& at(const Size& size, size_t index)
    {
        return size.directory[index / buckets_per_page][index % buckets_per_page];
    }
    static Bucket& bucket_in(const Size& size, Key key)
    {
        return at(size, key * golden_ratio >> 32 << size.bits >> 32);
    }

    template <class Act> auto with_bucket(Key key, Act act)
    {
        for (;; spin_once()) {
            if (const auto waiters = bucket_in(*size_.load(), key).lock(); !waiters->have_moved) [[likely]]
                return act(*waiters);
        }
    }

    static long wake_in(Waiters& bucket, Key key, long most, uint32_t bits)
    {
        long woken = 0;
        for (Waiter& waiter : bucket) {
            if (woken == most)
                break;
            if (waiter.key == key && (waiter.bits & bits) != 0) {
                bucket.remove(waiter);
                waiter.woken = true;
                waiter.sleeper.wake();
                woken++;
            }
        }
        return woken;
    }

    Bucket only_bucket_;
    Bucket* const only_page_ = &only_bucket_;
    const Size first_size_{&only_page_, 0};
    std::atomic<const Size*> size_ = &first_size_;
};

} // namespace nagi
