#pragma once

#include <array>
#include <cstdint>

#include "base/list.h"
#include "base/result.h"
#include "kernel/cpu/locked.h"

namespace nagi {

// Who waits on which word of one address space. A check runs under the buckets' locks, so it must not fault.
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

    template <class Check> Result<void> enqueue(Waiter& waiter, Check check)
    {
        const auto bucket = bucket_of(waiter.key).lock();
        TRY(check());
        bucket->push_back(waiter);
        return {};
    }

    // Every waiter ends with this, which also waits for its waker to be done with it. Returns `woken`.
    bool leave(Waiter& waiter)
    {
        for (;;) {
            const Key key = waiter.key;
            const auto bucket = bucket_of(key).lock();
            if (waiter.key != key)
                continue;
            if (!waiter.woken)
                bucket->remove(waiter);
            return waiter.woken;
        }
    }

    long wake(Key key, long most, uint32_t bits = any_bit)
    {
        return wake_in(*bucket_of(key).lock(), key, most, bits);
    }

    // Returns how many were woken or moved.
    template <class Check> Result<long> requeue(Key from, Key to, long to_wake, long to_move, Check check)
    {
        const auto with_both = [&](Bucket& source, Bucket& target) -> Result<long> {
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
        Locked<Bucket>& source = bucket_of(from);
        Locked<Bucket>& target = bucket_of(to);
        const auto lower = std::min(&source, &target)->lock();
        if (&source == &target)
            return with_both(*lower, *lower);
        const auto higher = std::max(&source, &target)->lock();
        return &source < &target ? with_both(*lower, *higher) : with_both(*higher, *lower);
    }

    bool has_waiter(Key key)
    {
        const auto bucket = bucket_of(key).lock();
        for (const Waiter& waiter : *bucket) {
            if (waiter.key == key)
                return true;
        }
        return false;
    }

private:
    using Bucket = List<Waiter, &Waiter::link>;
    static constexpr int hash_bits = 6;
    static constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

    Locked<Bucket>& bucket_of(Key key) { return buckets_[key * golden_ratio >> (64 - hash_bits)]; }

    static long wake_in(Bucket& bucket, Key key, long most, uint32_t bits)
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

    std::array<Locked<Bucket>, 1 << hash_bits> buckets_;
};

} // namespace nagi
