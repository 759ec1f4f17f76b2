// The physical allocator: a pool for each node, and a cache of small frames for each core.
#pragma once

#include <atomic>
#include <bit>
#include <memory>

#include "base/result.h"
#include "kernel/cpu/cpu.h"
#include "kernel/cpu/locked.h"
#include "kernel/frames/frame_pool.h"

namespace nagi {

using NodeSet = uint64_t;
constexpr NodeSet node_bit(unsigned node) { return NodeSet{1} << node; }

// There is one for each small page. A large frame uses its first.
struct Frame {
    // A frame with any of these does not simply go back to its pool.
    enum Mark : uint16_t { Bad = 1 << 0, HasBadPart = 1 << 1, Hidden = 1 << 2 };

    static constexpr uint32_t owned_by_kernel = ~uint32_t{0};

    Frame* next;
    std::atomic<uint32_t> owners; // More than one only after a fork.
    uint8_t node;
    PageSize size;
    uint16_t marks;

    static Frame* table() { return reinterpret_cast<Frame*>(arch::frame_table_base); }
    static Frame& at(PhysAddr address) { return table()[raw(address) / page_size]; }
    PhysAddr address() const { return PhysAddr{(this - table()) * page_size}; }
    template <class T = std::byte> T* data() const { return direct<T>(address()); }

    // The node, the size and the marks in one comparison.
    bool is_plain_page_of(unsigned wanted_node) const
    {
        static_assert(std::endian::native == std::endian::little && PageSize{} == PageSize::Small &&
                      offsetof(Frame, marks) == offsetof(Frame, node) + 2);
        uint32_t all_three;
        __builtin_memcpy(&all_three, reinterpret_cast<const std::byte*>(this) + offsetof(Frame, node), 4);
        return all_three == wanted_node;
    }
};

// A frame is on one list at most, so only its last owner may put it on one.
class FrameList {
public:
    bool empty() const { return first_ == nullptr; }
    void push(Frame& frame) { frame.next = std::exchange(first_, &frame); }
    Frame& pop() { return *std::exchange(first_, first_->next); }

private:
    Frame* first_ = nullptr;
};

struct FrameCache {
    FrameList frames;
    unsigned node = 0; // The core's own, or another if that has no memory.
};

struct FrameCore : CoreLayer<FrameCore, Cpu> {
    alignas(64) FrameCache frame_cache;

    // It refills the cache, so that a core visits its pool once for a whole block. Other cores take it back
    // when the pool is empty.
    alignas(64) Locked<Stock> stock;
};

// Where memory should come from, and where else it may.
struct Placement {
    unsigned node;
    NodeSet fallback;
};

namespace frames {

void set_up();

// Frees a frame whose last owner has let go.
void give(Frame& frame);
void give_all(FrameList& list);

struct Release {
    void operator()(Frame* frame) const { give(*frame); }
};
using Owned = std::unique_ptr<Frame, Release>;

// The contents are whatever the last user left. A large frame comes from the first node or not at all.
Result<Owned> take(PageSize size, Placement placement);
Result<Owned> take_zeroed(PageSize size, Placement placement);

// The first of as many neighbouring large frames as make a huge page. Each is given back by itself.
Result<Frame*> take_huge(unsigned node);

// A zeroed small frame for the LWK's own use, from near this core.
Result<Owned> take_for_kernel();

// Turns a large frame into small ones, each of which has all its owners.
void split(Frame& large);

// Gives the running core's cache and stock back to the pool.
void empty_cache();

// Zeroes the running core's part of the free memory. All cores must stand still, with empty caches.
void wipe_share(bool even_if_unused);

// Sees to it that the page is never given out again. Returns the frame that it is part of, or null if it was
// free or bad already. Busy: it has the LWK's own data. All cores must stand still, with empty caches.
Result<Frame*> condemn(PhysAddr page);
size_t condemned_pages();

NodeSet nodes();
size_t total_bytes();
size_t free_bytes(NodeSet among); // Without the cores' caches and stocks.

} // namespace frames

// A kernel object with a frame to itself.
template <class T, class... Arguments> Result<T*> create_in_frame(Arguments&&... arguments)
{
    static_assert(sizeof(T) <= page_size);
    return new (TRY(frames::take_for_kernel()).release()->data()) T(std::forward<Arguments>(arguments)...);
}

template <class T> void destroy_in_frame(T& object)
{
    object.~T();
    frames::give(Frame::at(physical(&object)));
}

} // namespace nagi
