#include <cstring>
#include <mutex>

#include "test/machine/linux/space.h"

namespace sim {
namespace {

std::map<std::pair<size_t, bool>, std::vector<PhysAddr>> returned; // By size, and whether they lie across.
std::array next_unused{PhysAddr{large_page_size}, PhysAddr{page_size}};

template <class Pages> auto in_range(Pages& pages, Range range)
{
    return std::ranges::subrange(pages.lower_bound(raw(range.start)), pages.lower_bound(raw(range.end)));
}

} // namespace

PhysAddr take_linux_memory(size_t size, bool across)
{
    std::vector<PhysAddr>& spare = returned[{size, across}];
    if (spare.empty())
        next_unused[across] = spare.emplace_back(nagi::align_up(next_unused[across], size)) + size;
    const PhysAddr start = spare.back();
    spare.pop_back();
    mark_taken(start, size);
    return start;
}

void give_linux_memory(PhysAddr start, size_t size)
{
    mark_free(start, size);
    returned[{size, nagi::lies_across(start)}].push_back(start);
}

File::File(const File& other)
{
    for (const auto& [index, frame] : other.pages_)
        std::memcpy(bytes_at(page(index)), bytes_at(frame), page_size);
}

File::~File()
{
    if (has_large_page_) {
        give_linux_memory(pages_[0], large_page_size);
        return;
    }
    for (const auto& [index, frame] : pages_)
        give_linux_memory(frame, page_size);
}

PhysAddr File::page(uint64_t index)
{
    const auto [place, is_new] = pages_.try_emplace(index);
    if (is_new)
        std::memset(bytes_at(place->second = take_linux_memory(page_size, lies_across)), 0, page_size);
    return place->second;
}

void File::take_large_page()
{
    const PhysAddr start = take_linux_memory(large_page_size);
    std::memset(bytes_at(start), 0, large_page_size);
    for (uint64_t index = 0; index < nagi::pages_per_large_page; index++)
        pages_[index] = start + index * page_size;
    has_large_page_ = true;
}

uint64_t& File::word(uint64_t offset)
{
    return *nagi::direct<uint64_t>(page(offset / page_size) + offset % page_size);
}

void File::migrate(uint64_t index)
{
    const std::scoped_lock held(Space::mappings_lock);
    for (size_t space = 0; space < spaces.size(); space++)
        spaces[space].revoke(*this, index);
    const PhysAddr old = page(index), fresh = take_linux_memory(page_size, lies_across);
    std::memcpy(bytes_at(pages_[index] = fresh), bytes_at(old), page_size);
    give_linux_memory(old, page_size);
}

void Space::revoke_locked(Range range)
{
    const auto pages = in_range(lent_, range);
    if (pages.empty())
        return;
    lent_.erase(pages.begin(), pages.end());
    order(NAGI_REVOKE, {raw(range.start), raw(range.end)});
    revocations_++;
}

void Space::revoke(Range range)
{
    const std::scoped_lock held(mappings_lock);
    revoke_locked(range);
}

void Space::revoke(const File& file, uint64_t index)
{
    for (const auto& [address, page] : mapped_) {
        if (page.file.get() == &file && page.index == index)
            revoke_locked(Range::at(UserAddr{address}, page_size));
    }
}

void Space::unmap_locked(Range range)
{
    revoke_locked(range);
    const auto pages = in_range(mapped_, range);
    mapped_.erase(pages.begin(), pages.end());
    empty_window(range);
}

void Space::unmap(Range range)
{
    const std::scoped_lock held(mappings_lock);
    unmap_locked(range);
}

// A private mapping gets its own copy of the file at once.
void Space::map(Range range, const std::shared_ptr<File>& file, uint64_t offset, uint32_t rights,
                bool is_shared)
{
    const std::scoped_lock held(mappings_lock);
    unmap_locked(range);
    const auto pages = is_shared ? file : std::make_shared<File>(*file);
    for (size_t at = 0; at < range.size(); at += page_size)
        mapped_[raw(range.start) + at] = {pages, (offset + at) / page_size, rights, is_shared};
}

void Space::protect(Range range, uint32_t rights)
{
    const std::scoped_lock held(mappings_lock);
    revoke_locked(range);
    for (auto& [address, page] : in_range(mapped_, range))
        page.rights = rights;
}

void Space::remap(Range old, Range target, bool keep_old)
{
    const std::scoped_lock held(mappings_lock);
    std::vector<Mapped> pages;
    for (const auto& [address, page] :
         in_range(mapped_, {old.start, std::max(old.end, old.start + page_size)}))
        pages.push_back(page);
    while (pages.size() < target.size() / page_size)
        pages.emplace_back(Mapped(pages.back())).index++;
    if (!keep_old)
        unmap_locked(old);
    unmap_locked(target);
    for (size_t at = 0; at < target.size(); at += page_size)
        mapped_[raw(target.start) + at] = pages[at / page_size];
}

// A page is writable only once it has been written, as if it had been clean.
long Space::lend(uint64_t address, uint64_t how, uint64_t* list, nagi_mirror_pages& lent)
{
    const bool writes = how & NAGI_RESOLVE_FOR_WRITE;
    const std::scoped_lock held(mappings_lock);
    const auto wanted = mapped_.find(nagi::align_down(address));
    if (wanted == mapped_.end())
        return -EFAULT;
    const nagi::Rights rights{wanted->second.rights};
    if (!rights.allow(writes ? Access::Write : Access::Read))
        return -EACCES;
    const bool is_whole = wanted->second.file->has_large_page() && one_in(2);
    const Range cluster = is_whole ? Range::around(UserAddr{address}, large_page_size)
                                   : Range::at(UserAddr{wanted->first}, (1 + below(4)) * page_size);
    lent = {revocations_, raw(cluster.start), 0, rights.executable(), 0};
    for (auto& [at, page] : in_range(mapped_, cluster & Range::around(cluster.start, large_page_size))) {
        if (at != lent.start + lent.count * page_size || page.rights != rights.bits)
            break;
        list[lent.count++] = raw(page.file->page(page.index)) | NAGI_MIRROR_PRESENT |
                             (writes && (is_whole || at == lent.start) ? NAGI_MIRROR_WRITABLE : 0);
        lent_.insert(at);
    }
    return 0;
}

// The model can only add, and compare and exchange.
long Space::operate(std::span<const uint64_t> arguments, nagi_atomic_word& old)
{
    const std::scoped_lock held(mappings_lock);
    const auto page = mapped_.find(nagi::align_down(arguments[0]));
    if (page == mapped_.end() || !nagi::Rights{page->second.rights}.writable())
        return -EAGAIN;
    std::byte* const word = bytes_at(page->second.file->page(page->second.index) + arguments[0] % page_size);
    const size_t size = arguments[1] & 0xff;
    old = {};
    std::memcpy(&old, word, size);
    const uint64_t result = arguments[1] >> 8 == NAGI_ATOMIC_ADD ? old.low + arguments[2]
                            : old.low == arguments[4]            ? arguments[2]
                                                                 : old.low;
    std::memcpy(word, &result, size);
    return 0;
}

bool Space::find_mapping(Range range, nagi_segment& found) const
{
    const auto pages = in_range(mapped_, range);
    if (!pages.empty())
        found = {pages.front().first, pages.front().first + page_size, pages.front().second.rights,
                 NAGI_REGION_MIRROR | NAGI_REGION_SHARED};
    return !pages.empty();
}

} // namespace sim
