#pragma once

#include "test/guest/behaviour/support.h"

#include <linux/futex.h>
#include <uti.h>

// As start(). Whichever kernel runs the case, the thread begins on Linux.
template <class Body> [[nodiscard]] pthread_t start_utility(Body body, const uti_attr_t* attributes = nullptr)
{
    void* copy = memcpy(malloc(sizeof body), static_cast<void*>(&body), sizeof body);
    const auto run = [](void* stored) -> void* {
        CHECK(!on_lwk());
        (*static_cast<Body*>(stored))();
        return nullptr;
    };
    pthread_t thread;
    EQ(uti_pthread_create(&thread, nullptr, run, copy, attributes), 0);
    return thread;
}

template <class Body> void in_utility(Body body) { join(start_utility(body)); }

inline long futex(Counter& word, int operation, long value, long second = 0, Counter* other = nullptr,
                  int third = 0)
{
    return syscall(SYS_futex, &word, operation, value, second, other, third);
}

// Moving them to where they are counts them.
inline void await_waiters(Counter& word, int count)
{
    AWAIT(futex(word, FUTEX_CMP_REQUEUE_PRIVATE, 0, count, &word, word) == count);
}
