// Notice of the unmapping of memory, which a userfaultfd gives to a utility thread.
//
// The call that unmaps waits until that thread has read the notice, and may hold any lock meanwhile, a
// context's or malloc's. So the thread takes none of them, and never allocates.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>

#include "base/list.h"
#include "comm/llc/support/mappings.h"

namespace nagi::llc {

// Zeroes a word when any of a range is unmapped, moved or emptied.
class Watch {
public:
    // Call catch_up() first, or an earlier unmap may zero the word. Throws if Linux gives no notice for this
    // kind of memory.
    Watch(Range range, const Mappings& mappings, std::atomic<uint64_t>& word);
    Watch(const Watch&) = delete;
    ~Watch();

    // Once this returns, the words show each unmap that has returned. The count rises when one is zeroed.
    static uint64_t settle();
    // Linux frees an address before it gives notice, so another thread may already have it again. This call
    // of the system waits for such notices.
    static void catch_up();

    struct Entry {
        uintptr_t end;
        std::atomic<uint64_t>* word;
    };
    using Entries = std::multimap<uintptr_t, Entry>;

private:
    bool listed_ = false;
    Entries::iterator entry_;
};

// Keeps out those who test a word without calling settle(), while notices are read.
class Gate {
public:
    virtual void shut_for_unmap() = 0;
    virtual void open() = 0;

    Link<Gate> link;

protected:
    ~Gate() = default;
    void enlist();
    void delist();
};

} // namespace nagi::llc
