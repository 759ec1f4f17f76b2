// Where a process has utility threads, a futex can have waiters on both kernels. Each side keeps tallies of
// its own, so that a waker on the other crosses over only if it may find one.
//
// A waiter counts itself before it reads the futex, and a waker looks after it has written it, each with a
// full barrier between. So the waker finds the waiter, or the waiter finds the new value.
#pragma once

#include <cstdint>

#include "ihk/abi/utility.h"

namespace nagi {

// Many futexes share one. It also has a tag, which tells them apart while only one has waiters.
class FutexTally {
public:
    explicit FutexTally(uint32_t word) : word_(word) {}
    uint32_t word() const { return word_; }

    static unsigned index_of(uint64_t futex) { return (hash(futex) >> 32) * NAGI_FUTEX_TALLIES >> 32; }

    bool may_have(uint64_t futex) const
    {
        return count() != 0 && (tag() == any_tag || tag() == tag_of(futex));
    }

    FutexTally with(uint64_t futex) const
    {
        if (count() >= countless - 1)
            return beyond_counting();
        return {count() == 0 || tag() == tag_of(futex) ? tag_of(futex) : any_tag, count() + 1};
    }

    FutexTally with_one_less() const { return count() == countless ? *this : FutexTally(word_ - 1); }

    // For waiters that have counted themselves elsewhere. It stays so.
    static FutexTally beyond_counting() { return {any_tag, countless}; }

private:
    static constexpr uint32_t any_tag = 0, countless = 0xffff;

    FutexTally(uint32_t tag, uint32_t count) : word_(tag << 16 | count) {}
    uint32_t tag() const { return word_ >> 16; }
    uint32_t count() const { return word_ & countless; }

    static uint64_t hash(uint64_t futex) { return futex * 0x9e37'79b9'7f4a'7c15; }
    static uint32_t tag_of(uint64_t futex) { return hash(futex) >> 32 & 0xffff; }

    uint32_t word_;
};

} // namespace nagi
