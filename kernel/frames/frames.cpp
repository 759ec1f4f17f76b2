#include "kernel/frames/frames.h"

#include "kernel/hal/kernel_map.h"

namespace nagi::frames {
namespace {

// No other core can have what is cached, so there are fewer pages if they are larger.
constexpr unsigned cache_batch = std::max<size_t>((128 << 10) / page_size, 8);
constexpr unsigned cache_limit = 4 * cache_batch;

struct alignas(64) Node {
    Locked<FramePool> pool;
};

constinit std::array<Node, NAGI_MAX_NODES> all_nodes;
NodeSet nodes_with_memory;
size_t total, condemned;

template <class Change> void change_pool(unsigned node, Change change)
{
    const auto pool = all_nodes[node].pool.lock();
    change(*pool);
    store_release(boot_record->memory[node].free_pages, pool->free_pages());
}

Frame& describe(PhysAddr address, unsigned node, PageSize size)
{
    Frame& frame = Frame::at(address);
    frame.node = node;
    frame.size = size;
    return frame;
}

void return_stock(FrameCore& core)
{
    const auto stock = core.stock.lock();
    change_pool(core.frame_cache.node, [&](FramePool& pool) {
        while (const auto address = stock->take_small())
            pool.give_small(*address);
    });
    store_release(core.record().stocked_pages, 0);
}

// Returns whether any core had one.
[[gnu::noinline]] bool recall_stocks(unsigned node)
{
    bool found = false;
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        FrameCore& core = FrameCore::at_index(index);
        if (load_acquire(core.record().stocked_pages) != 0 && core.frame_cache.node == node) {
            return_stock(core);
            found = true;
        }
    }
    return found;
}

Frame* take_from_pool(unsigned node, PageSize size)
{
    std::optional<PhysAddr> address;
    do {
        change_pool(node, [&](FramePool& pool) {
            address = size == PageSize::Large ? pool.take_large() : pool.take_small();
        });
    } while (!address && size == PageSize::Small && recall_stocks(node));
    return address ? &describe(*address, node, size) : nullptr;
}

template <class Source> void fill_cache(FrameCore& core, Source& source)
{
    FrameCache& cache = core.frame_cache;
    for (auto& cached = core.record().cached_pages; cached < cache_batch; cached++) {
        const auto address = source.take_small();
        if (!address)
            return;
        cache.frames.push(describe(*address, cache.node, PageSize::Small));
    }
}

[[gnu::noinline]] void refill_cache(FrameCore& core)
{
    // Stocks count as used, so all of them together may take only a small part of what is free.
    const size_t enough_for_stocks = 8 * pages_per_large_page * boot_record->core_count;
    do {
        const auto stock = core.stock.lock();
        if (stock->free_count == 0) {
            change_pool(core.frame_cache.node, [&](FramePool& pool) {
                if (pool.free_pages() >= enough_for_stocks / std::popcount(nodes_with_memory))
                    *stock = pool.take_stock();
                else
                    fill_cache(core, pool);
            });
        }
        fill_cache(core, *stock);
        store_release(core.record().stocked_pages, stock->free_count);
    } while (core.frame_cache.frames.empty() && recall_stocks(core.frame_cache.node));
}

[[gnu::noinline]] void trim_cache(FrameCore& core, unsigned to_keep)
{
    change_pool(core.frame_cache.node, [&](FramePool& pool) {
        for (auto& cached = core.record().cached_pages; cached > to_keep; cached--)
            pool.give_small(core.frame_cache.frames.pop().address());
    });
}

Frame* take_small(unsigned node)
{
    FrameCore& core = FrameCore::current();
    FrameCache& cache = core.frame_cache;
    if (node != cache.node) [[unlikely]]
        return take_from_pool(node, PageSize::Small);
    if (cache.frames.empty()) [[unlikely]] {
        refill_cache(core);
        if (cache.frames.empty())
            return nullptr;
    }
    core.record().cached_pages--;
    return &cache.frames.pop();
}

template <auto put> [[gnu::noinline]] void give_to_pool(const Frame& frame)
{
    change_pool(frame.node, [&](FramePool& pool) { (pool.*put)(frame.address()); });
}

[[gnu::noinline]] void give_marked(Frame& frame)
{
    if (frame.size == PageSize::Large) {
        split(frame);
        for (Frame& part : std::span(&frame, pages_per_large_page))
            give(part);
    } else if (frame.marks == Frame::Hidden) {
        arch::show_page(frame.address());
        frame.marks = 0;
        give(frame);
    }
}

Block* block_table() { return reinterpret_cast<Block*>(arch::block_table_base); }
Block& block_at(PhysAddr address) { return block_table()[raw(address) / large_page_size]; }

void add_chunk(const nagi_chunk& chunk)
{
    const PhysAddr end{chunk.start + chunk.size};
    arch::note_freed(PhysAddr{chunk.start + chunk.used}, chunk.size - chunk.used);
    change_pool(chunk.node, [&](FramePool& pool) {
        pool.use_table(block_table());
        PhysAddr at{chunk.start + chunk.used};
        for (; !is_aligned(at, large_page_size); at += page_size)
            pool.give_small(at);
        for (const PhysAddr first = at; at < end; at += large_page_size) {
            if (align_down(at, huge_page_size) >= first && at < align_down(end, huge_page_size))
                pool.spare(at);
            pool.give_large(at);
            block_at(at).is_wiped = true; // The driver knows whether that is so.
        }
    });
    boot_record->memory[chunk.node].total_pages += (chunk.size - chunk.used) / page_size;
    total += chunk.size - chunk.used;
    nodes_with_memory |= node_bit(chunk.node);
}

// The tables are indexed by physical address, and have memory behind them only where the partition is.
void back_table(uint64_t base, size_t entry_size, size_t unit, const nagi_chunk& chunk)
{
    arch::back_kernel_range(base + chunk.start / unit * entry_size, chunk.size / unit * entry_size,
                            chunk.node);
}

} // namespace

void set_up()
{
    for (const nagi_chunk& chunk : chunks()) {
        back_table(arch::frame_table_base, sizeof(Frame), page_size, chunk);
        back_table(arch::block_table_base, sizeof(Block), large_page_size, chunk);
    }
    for (const nagi_chunk& chunk : chunks())
        add_chunk(chunk);
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        FrameCore& core = FrameCore::at_index(index);
        const unsigned own = core.record().node;
        core.frame_cache.node = nodes_with_memory & node_bit(own) ? own : std::countr_zero(nodes_with_memory);
    }
}

Result<Owned> take(PageSize size, Placement placement)
{
    Frame* frame =
        size == PageSize::Large ? take_from_pool(placement.node, size) : take_small(placement.node);
    for (NodeSet rest = placement.fallback; !frame && size == PageSize::Small && rest != 0; rest &= rest - 1)
        frame = take_small(std::countr_zero(rest));
    if (!frame)
        return Errno::NoMemory;
    frame->owners.store(1, std::memory_order_relaxed);
    arch::note_taken(frame->address(), bytes(size));
    return Owned(frame);
}

Result<Owned> take_zeroed(PageSize size, Placement placement)
{
    Owned frame = TRY(take(size, placement));
    arch::zero_pages(frame->data(), bytes(size));
    return frame;
}

Result<Frame*> take_huge(unsigned node)
{
    for (const nagi_chunk& chunk : chunks()) {
        const PhysAddr end{chunk.node == node ? chunk.start + chunk.size : 0};
        for (PhysAddr at{align_up(chunk.start, huge_page_size)}; at + huge_page_size <= end;
             at += huge_page_size) {
            bool taken = false;
            change_pool(
                node, [&](FramePool& pool) { taken = pool.take_run(at, huge_page_size / large_page_size); });
            if (!taken)
                continue;
            for (size_t offset = 0; offset < huge_page_size; offset += large_page_size)
                describe(at + offset, node, PageSize::Large).owners.store(1, std::memory_order_relaxed);
            arch::note_taken(at, huge_page_size);
            return &Frame::at(at);
        }
    }
    return Errno::NoMemory;
}

Result<Owned> take_for_kernel()
{
    Owned frame =
        TRY(take_zeroed(PageSize::Small, {FrameCore::current().frame_cache.node, nodes_with_memory}));
    frame->owners.store(Frame::owned_by_kernel, std::memory_order_relaxed);
    return frame;
}

void give(Frame& frame)
{
    FrameCore& core = FrameCore::current();
    if (frame.marks == 0)
        arch::note_freed(frame.address(), bytes(frame.size));
    if (frame.is_plain_page_of(core.frame_cache.node)) [[likely]] {
        core.frame_cache.frames.push(frame);
        if (++core.record().cached_pages > cache_limit) [[unlikely]]
            trim_cache(core, cache_limit - cache_batch);
    } else if (frame.marks != 0) [[unlikely]] {
        give_marked(frame);
    } else if (frame.size == PageSize::Large) {
        give_to_pool<&FramePool::give_large>(frame);
    } else {
        give_to_pool<&FramePool::give_small>(frame);
    }
}

void give_all(FrameList& list)
{
    for (size_t count = 1; !list.empty(); count++) {
        give(list.pop());
        if (count % pages_per_large_page == 0)
            show_long_work();
    }
}

void split(Frame& large)
{
    const uint32_t owners = large.owners;
    large.marks &= ~Frame::HasBadPart;
    for (size_t offset = 0; offset < large_page_size; offset += page_size)
        describe(large.address() + offset, large.node, PageSize::Small)
            .owners.store(owners, std::memory_order_relaxed);
}

void empty_cache()
{
    trim_cache(FrameCore::current(), 0);
    return_stock(FrameCore::current());
}

// A node's own cores take its blocks in turns. If it has none, all cores do.
void wipe_share(bool even_if_unused)
{
    const FrameCore& self = FrameCore::current();
    NodeSet with_cores = 0;
    unsigned before = 0, after = 0; // The other cores of this node.
    for (unsigned index = 0; index < boot_record->core_count; index++) {
        const unsigned node = FrameCore::at_index(index).record().node;
        with_cores |= node_bit(node);
        before += node == self.record().node && index < self.index();
        after += node == self.record().node && index > self.index();
    }
    for (const nagi_chunk& chunk : chunks()) {
        const bool is_near = chunk.node == self.record().node;
        if (!is_near && (with_cores & node_bit(chunk.node)))
            continue;
        const unsigned turns = std::max(is_near ? before + 1 + after : boot_record->core_count, 1U);
        for (PhysAddr at{chunk.start}; raw(at) < chunk.start + chunk.size; at += large_page_size) {
            if (raw(at) / large_page_size % turns != (is_near ? before : self.index()))
                continue;
            block_at(at).wipe(even_if_unused, [&](size_t offset, size_t size) {
                arch::zero_pages(direct(at + offset), size);
            });
            show_long_work();
        }
    }
}

Result<Frame*> condemn(PhysAddr page)
{
    const auto all = chunks();
    const auto chunk =
        std::ranges::find_if(all, [&](const nagi_chunk& each) { return raw(page) - each.start < each.size; });
    if (chunk == all.end() || (Frame::at(page).marks & Frame::Bad))
        return nullptr;
    if (raw(page) < chunk->start + chunk->used)
        return Errno::Busy;
    Frame& frame = Frame::at(page);
    Frame& first = Frame::at(align_down(page, large_page_size));
    frame.marks |= Frame::Bad;
    condemned++;
    total -= page_size;
    boot_record->memory[chunk->node].total_pages--;

    bool was_free = false;
    change_pool(chunk->node, [&](FramePool& pool) { was_free = pool.take_page(page); });
    if (was_free) {
        first.size = PageSize::Small; // In a block that is not whole, only a large frame in use says so.
        return nullptr;
    }
    if (first.size == PageSize::Small)
        return frame.owners == Frame::owned_by_kernel ? Result<Frame*>(Errno::Busy) : &frame;
    first.marks |= Frame::HasBadPart;
    return &first;
}

size_t condemned_pages() { return condemned; }

NodeSet nodes() { return nodes_with_memory; }
size_t total_bytes() { return total; }

size_t free_bytes(NodeSet among)
{
    size_t pages = 0;
    for (NodeSet rest = among & nodes_with_memory; rest != 0; rest &= rest - 1)
        pages += load_acquire(boot_record->memory[std::countr_zero(rest)].free_pages);
    return pages * page_size;
}

} // namespace nagi::frames
