#include <asm/unistd.h>

#include "kernel/mm/layout.h"
#include "kernel/mm/window.h"
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

struct MapRequest {
    UserAddr address;
    size_t length;
    uint32_t flags;
    Attributes attributes;

    size_t unit() const { return attributes.unit(); }
    size_t size() const { return align_up(length, unit()); }
    bool is_fixed() const { return (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0; }
};

uint32_t region_flags(uint32_t flags)
{
    const auto when = [flags](uint32_t flag, uint32_t region_flag) { return flags & flag ? region_flag : 0; };
    const uint32_t common = when(MAP_LOCKED, NAGI_REGION_LOCKED);
    if ((flags & MAP_TYPE) != MAP_PRIVATE)
        return common | NAGI_REGION_MIRROR | NAGI_REGION_SHARED;
    if (!(flags & MAP_ANONYMOUS))
        return common | NAGI_REGION_MIRROR;
    return common | when(MAP_GROWSDOWN, NAGI_REGION_GROWS_DOWN) |
           when(MAP_NORESERVE, NAGI_REGION_NO_RESERVE) | when(MAP_STACK, NAGI_REGION_THREAD_STACK);
}

Result<void> use_pages(MapRequest& request, unsigned shift)
{
    const size_t unit = size_t{1} << shift % 64;
    if (unit != page_size && !(unit & NAGI_HUGETLB_SIZES))
        return Errno::Invalid;
    request.attributes.set_unit(unit);
    if (request.length == 0)
        return Errno::Invalid;
    if (request.size() == 0 || request.size() > raw(arch::user_limit))
        return Errno::NoMemory;
    return request.is_fixed() && !is_aligned(request.address, unit) ? Errno::Invalid : Errno::None;
}

Result<MapRequest> parse(const Thread& self, UserAddr address, size_t length, Rights rights, uint32_t flags)
{
    constexpr unsigned usual_shift = std::countr_zero(NAGI_USUAL_HUGETLB_SIZE);
    const AddressSpace& space = self.space();
    MapRequest request{address, length, flags, space.attributes(rights, region_flags(flags))};
    Attributes& attributes = request.attributes;
    const unsigned asked = flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
    if ((flags & MAP_HUGETLB) && asked == page_shift)
        return Errno::Invalid;
    TRY(use_pages(request, !(flags & MAP_HUGETLB) ? page_shift : asked != 0 ? asked : usual_shift));
    if ((flags & MAP_LOCKED) && self.limits().locked == 0)
        return Errno::NotPermitted;
    attributes.flags |= space.plan.future_locks;
    return request;
}

Result<Range> choose_range(AddressSpace& space, const MapRequest& request)
{
    if (!request.is_fixed()) {
        const layout::Wish wish{request.size(), request.address, request.unit(), 0,
                                (request.flags & arch::map_low) != 0};
        return Range::at(TRY(layout::find_room(space, wish)), request.size());
    }
    const Range range = Range::at(request.address, request.size());
    const auto pages = space.pages.lock();
    if (range.empty() || range.end > pages->bounds.end)
        return Errno::NoMemory;
    if (range.start < pages->bounds.start)
        return Errno::NotPermitted;
    if ((request.flags & MAP_FIXED_NOREPLACE) && pages->regions.tree().first_in(range))
        return Errno::Exists;
    return range;
}

// Gives the shift of the file's pages instead of an address if the request has them wrong.
Result<long> try_to_mirror(Thread& self, const MapRequest& request, uint64_t file, uint64_t offset)
{
    Range range = TRY(choose_range(self.space(), request));
    TRY(layout::check_limits(self, range, request.attributes));
    const Rights rights = request.attributes.rights;
    const unsigned shift = std::countr_zero(request.unit());
    const uint64_t flags = request.flags & ~(MAP_FIXED_NOREPLACE | arch::map_low);
    Arguments arguments{raw(range.start), range.size(), rights.for_mirror(), flags | MAP_FIXED, file, offset};
    auto mapped = layout::map_in_proxy(self, range, NAGI_MAP, shift, arguments);
    if (mapped && mapped.take() <= NAGI_MOST_PAGE_SHIFT)
        return mapped;

    // Some files, such as an io_uring, insist on choosing the address. That lies above the window.
    if (mapped.error() == Errno::Invalid && !request.is_fixed()) {
        TRY(window::make_whole(self));
        arguments[0] = 0;
        arguments[3] = flags;
        mapped = self.ask(NAGI_MAP, arguments, shift);
    }
    range = Range::at(UserAddr{static_cast<uint64_t>(TRY(mapped))}, range.size());
    if (!is_aligned(range.start) || raw(range.start) < NAGI_WINDOW_START ||
        !arch::is_user_range(range.start, range.size()))
        return Errno::Invalid;
    TRY(layout::map(self, range, request.attributes));
    return raw(range.start);
}

Result<long> map_mirror(Thread& self, MapRequest request, uint64_t file, uint64_t offset)
{
    const long answer = TRY(try_to_mirror(self, request, file, offset));
    if (answer > NAGI_MOST_PAGE_SHIFT)
        return answer;
    TRY(use_pages(request, answer));
    const long address = TRY(try_to_mirror(self, request, file, offset));
    return address > NAGI_MOST_PAGE_SHIFT ? Result<long>(address) : Errno::Invalid;
}

// It lets go of the layout lock as soon as nothing can fail.
Result<long> map_anonymous(Thread& self, const MapRequest& request, Range range, Mutex::Hold held)
{
    TRY(layout::map(self, range, request.attributes));
    if (request.unit() >= huge_page_size ||
        ((request.flags & MAP_HUGETLB) && !(request.flags & MAP_NORESERVE))) {
        if (range.size() <= frames::total_bytes() &&
            (request.unit() >= huge_page_size ? populate_huge(self, range) : populate(self, range)))
            return raw(range.start);
        TRY(layout::unmap(self, range));
        return Errno::NoMemory;
    }
    held.reset();
    if ((request.flags & (MAP_POPULATE | MAP_NONBLOCK)) == MAP_POPULATE)
        std::ignore = populate(self, range);
    else
        request.attributes.backing->back_ahead(self, range, request.attributes);
    return raw(range.start);
}

Result<void> move_break(Thread& self, UserAddr end)
{
    AddressSpace& space = self.space();
    const Program::Copy& own = self.program().copy_of(self);
    if (end < own.heap_start || end >= space.pages.unlocked().bounds.end)
        return Errno::NoMemory;
    const auto mapped_end = [&](UserAddr heap_end) {
        const size_t step = space.job().heap_step;
        return own.heap_start + (heap_end - own.heap_start + step - 1) / step * step;
    };
    const Range added{mapped_end(own.heap_end), mapped_end(end)};
    if (added.end < added.start)
        return layout::unmap(self, {added.end, added.start});
    if (added.empty())
        return {};
    if (added.end > space.pages.unlocked().bounds.end ||
        space.pages.lock()->regions.tree().first_in({added.start, added.end + page_size}))
        return Errno::NoMemory;
    const Attributes heap = space.attributes(read_write, NAGI_REGION_HEAP | space.plan.future_locks);
    TRY(layout::check_limits(self, added, heap));
    TRY(layout::map(self, added, heap));
    heap.backing->back_ahead(self, added, heap);
    return {};
}

} // namespace

Result<long> sys_mmap(Thread& self, UserAddr address, size_t length, uint32_t rights, uint32_t flags,
                      uint64_t file, uint64_t offset)
{
    if (!is_aligned(offset))
        return Errno::Invalid;
    AddressSpace& space = self.space();
    auto held = TRY(space.layout.lock(self));
    Rights granted{rights & (Rights::all | arch::further_rights())};
    if ((rights & PROT_EXEC) || space.plan.reading_implies_code) [[unlikely]]
        granted = TRY(grant_rights(self, granted));
    const MapRequest request = TRY(parse(self, address, length, granted, flags));
    if (!request.attributes.has_frames())
        return map_mirror(self, request, file, offset);
    const Range range = TRY(choose_range(space, request));
    TRY(layout::check_limits(self, range, request.attributes));
    return map_anonymous(self, request, range, std::move(held));
}

Result<long> sys_munmap(Thread& self, UserAddr address, size_t length)
{
    const Range range = TRY(layout::page_range(address, length, Errno::Invalid));
    if (range.empty() || range.end > arch::user_limit)
        return Errno::Invalid;
    TRY(layout::adopt(self, range));
    const auto held = TRY(self.space().layout.lock(self));
    TRY(layout::unmap(self, range));
    return 0;
}

// Linux maps the file anew over the range, and the mirror follows.
Result<long> sys_remap_file_pages(Thread& self, UserAddr address, size_t length)
{
    const Range range = Range::at(align_down(address), align_down(length));
    const auto held = TRY(self.space().layout.lock(self));
    if (range.empty() ||
        self.space().pages.share()->regions.bytes_in(range, NAGI_REGION_SHARED) != range.size())
        return Errno::Invalid;
    return layout::map_in_proxy(self, range, NAGI_PERFORM, OwnCall(__NR_remap_file_pages),
                                self.registers().arguments());
}

Result<long> sys_brk(Thread& self, UserAddr end)
{
    const auto held = TRY(self.space().layout.lock(self));
    UserAddr& heap_end = self.program().copy_of(self).heap_end;
    if (move_break(self, end))
        heap_end = end;
    return raw(heap_end);
}

} // namespace nagi
