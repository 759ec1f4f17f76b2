#pragma once

#include <deque>

#include "comm/llc/support/inlining.h"

namespace nagi::llc {

// Objects that are reused as they were left. A free one is chained through its `link`.
template <class T> class Pool {
public:
    T& take()
    {
        if (!free_) [[unlikely]]
            return grow();
        T& item = *free_;
        free_ = static_cast<T*>(item.link.next);
        return item;
    }

    void give(T& item)
    {
        item.link.next = free_;
        free_ = &item;
    }

private:
    OUT_OF_LINE T& grow() { return all_.emplace_back(); }

    std::deque<T> all_;
    T* free_ = nullptr;
};

} // namespace nagi::llc
