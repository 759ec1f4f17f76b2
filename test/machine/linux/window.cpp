#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "test/machine/linux/space.h"

namespace sim {
namespace {

using nagi::arch::Entry;

std::multiset<PhysAddr> references;
std::vector<uint64_t> quarantine;

bool is_held(uint64_t frame)
{
    const PhysAddr start{nagi::align_down(frame)};
    const auto next = references.lower_bound(start);
    return next != references.end() &&
           *next < start + (frame & NAGI_FRAME_LARGE ? large_page_size : page_size);
}

// Leaves in the batch the frames that are not held. Returns the others.
std::vector<uint64_t> sort_out_held(nagi_frames& batch)
{
    const std::span all(batch.frames, batch.count);
    const auto held = std::ranges::partition(all, std::not_fn(is_held));
    batch.count -= held.size();
    return {held.begin(), held.end()};
}

void send_frame(nagi_command command, uint64_t frame)
{
    nagi_frames batch{1, {frame}};
    give_order(below(cores.size()), {command, {}, &batch, sizeof batch});
}

bool may_show(Entry entry) { return entry.allows(Access::Read) && !entry.is_shared() && !entry.is_mirror(); }

} // namespace

Pin::Pin(PhysAddr page) : page_(page) { references.insert(page); }
Pin::~Pin() { references.erase(references.find(page_)); }

std::byte* Pin::bytes() const
{
    check_owner(page_, since_, "Linux");
    return bytes_at(page_);
}

Space::Space(Job& owner, const nagi_mailbox& first_thread)
    : job(owner), record(nagi::direct<nagi_space_record>(PhysAddr{first_thread.shared})),
      serial(record->serial), handle_(first_thread.space), page_table_(record->page_table)
{
    record->limits = usual_limits;
    if (job.limit != 0) {
        record->is_watched = 1;
        record->allowance = record->plenty = 0;
    }
}

void Space::inherit(const Space& parent, const nagi_window_plan& plan)
{
    std::map<const File*, std::shared_ptr<File>> copies;
    for (auto [address, page] : parent.mapped_) {
        if (!page.is_shared) {
            auto& copy = copies[page.file.get()];
            page.file = copy = copy ? copy : std::make_shared<File>(*page.file);
        }
        mapped_.emplace(address, page);
    }
    nagi_regions list{plan.has_read_only ? NAGI_REGION_BATCH : 0U, {}};
    for (uint64_t from = 0;
         list.count == NAGI_REGION_BATCH && order(NAGI_LIST_READ_ONLY, {from}, &list, sizeof list) == 0;) {
        for (const nagi_segment& region : std::span(list.regions, list.count))
            window_rights_.emplace_back(Range{UserAddr{region.start}, UserAddr{from = region.end}},
                                        region.rights);
    }
    for (const auto [start, end] : std::span(plan.parts, plan.count))
        mend_window({UserAddr{start}, UserAddr{end}});
}

long Space::order(nagi_command command, std::array<uint64_t, 2> args, void* payload, size_t size)
{
    const std::scoped_lock held(order_lock_);
    return record ? give_order(job.any_core(), {command, args, payload, size, handle_}) : -ESRCH;
}

void Space::end()
{
    {
        const std::scoped_lock closing(window_lock_);
        page_table_ = 0;
        window_.clear();
    }
    const std::scoped_lock held(order_lock_);
    record = nullptr;
    give_order(job.any_core(), {.command = NAGI_KILL_SPACE, .space = handle_});
    for (nagi_frames batch{};
         give_order(job.any_core(), {NAGI_REAP_SPACE, {}, &batch, sizeof batch, handle_}) == -EAGAIN;
         pass_time(20 * microsecond))
        std::ranges::copy(sort_out_held(batch), std::back_inserter(quarantine));
}

// The LWK takes an entry out with an exchange, so either it finds the mark or we find the entry gone.
std::optional<PhysAddr> Space::see(uint64_t address)
{
    if (nagi::is_on_card()) {
        uint64_t page = 0;
        order(NAGI_SEE_PAGES, {address, 1 | NAGI_SEE_ONE_LEAF}, &page, sizeof page);
        return page & NAGI_MIRROR_PRESENT ? std::optional(PhysAddr{nagi::align_down(page)}) : std::nullopt;
    }
    PhysAddr table{page_table_};
    for (int level = nagi::arch::top_level;; level = level_below(level)) {
        Word& slot = word_in(table, level, UserAddr{address});
        const Entry entry =
            slot.update([](Entry old) { return may_show(old) ? Entry(old.bits() | NAGI_PTE_SEEN) : old; });
        if (!may_show(entry))
            return std::nullopt;
        table = entry.address();
        if (is_leaf(entry, level))
            return table + address % nagi::arch::reach_at(level);
    }
}

std::optional<uint32_t> Space::window_rights_at(uint64_t address) const
{
    std::optional<uint32_t> rights;
    for (const auto& [range, given] : window_rights_)
        rights = range.contains(UserAddr{address}) ? given : rights;
    return rights;
}

bool Space::window_allows(uint64_t address, Access access) const
{
    const auto rights = window_rights_at(address);
    return rights && (access != Access::Write || (*rights & PROT_WRITE));
}

std::shared_ptr<Pin> Space::pin(uint64_t address, Access access)
{
    address = nagi::align_down(address);
    for (unsigned refusals = 0; window_allows(address, access);) {
        {
            const std::shared_lock faulting(window_lock_);
            if (page_table_ == 0)
                return nullptr;
            if (const auto found = window_.find(address); found != window_.end())
                return found->second;
            if (const auto page = see(address)) {
                auto seen = std::make_shared<Pin>(*page);
                step();
                window_.emplace(address, seen);
                continue;
            }
        }
        nagi_user_fault fault{};
        const uint64_t how = (access == Access::Write ? NAGI_BACK_FOR_WRITE : 0) |
                             (one_in(2) ? NAGI_BACK_IN_ORDER : 0) |
                             (refusals >= NAGI_PAGING_REFUSALS ? NAGI_BACK_FROM_RESERVE : 0);
        const long error = -order(NAGI_BACK_PAGE, {address, how}, &fault, sizeof fault);
        if (error == NAGI_NEEDS_WATCHER)
            watcher(*this, fault);
        else if (error == ENOSPC || error == EBUSY)
            refusals += !help_paging(*this, error);
        else if (error != 0)
            return nullptr;
    }
    return nullptr;
}

bool Space::copy(void* own, uint64_t address, size_t size, Access access)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint64_t at = address + done, offset = at % page_size;
        part = std::min(size - done, page_size - offset);
        std::shared_ptr<Pin> pinned;
        std::byte* theirs;
        if (const auto found = mapped_.find(at - offset); found != mapped_.end()) {
            if (!nagi::Rights{found->second.rights}.allow(access))
                return false;
            theirs = bytes_at(found->second.file->page(found->second.index)) + offset;
        } else if ((pinned = pin(at, access))) {
            step();
            theirs = pinned->bytes() + offset;
        } else {
            return false;
        }
        std::byte* const ours = static_cast<std::byte*>(own) + done;
        std::memcpy(access == Access::Write ? theirs : ours, access == Access::Write ? ours : theirs, part);
    }
    return true;
}

void Space::unmap_from_window(Range range)
{
    window_.erase(window_.lower_bound(raw(range.start)), window_.lower_bound(raw(range.end)));
}

// A fault that read an entry before the LWK took it out has mapped the page by the time that we have the
// lock.
void Space::empty_window(Range range)
{
    const std::scoped_lock no_faults(window_lock_);
    unmap_from_window(range);
}

void Space::show_window(Range range, uint32_t rights)
{
    unmap(range);
    window_rights_.emplace_back(range, rights);
}

// No call here leaves a hole where the window has been.
bool Space::mend_window(Range range)
{
    const auto is_hole = [&](UserAddr at) {
        return range.contains(at) && !window_rights_at(raw(at)) && !mapped_.contains(raw(at));
    };
    const bool had_hole =
        is_hole(range.start) ||
        std::ranges::any_of(window_rights_, [&](const auto& part) { return is_hole(part.first.end); }) ||
        std::ranges::any_of(mapped_,
                            [&](const auto& page) { return is_hole(UserAddr{page.first + page_size}); });
    window_rights_.emplace_front(range, PROT_READ | PROT_WRITE);
    return had_hole;
}

void Space::withdraw(Range range, nagi_frames& batch)
{
    empty_window(range);
    std::ranges::copy(sort_out_held(batch), std::back_inserter(quarantine));
}

bool Space::let_go(Range range)
{
    const std::scoped_lock no_faults(window_lock_);
    unmap_from_window(range);
    bool any = false;
    for (nagi_seen_frames seen{raw(range.start), raw(range.start), {}};
         page_table_ != 0 && order(NAGI_UNSEE, {raw(range.end)}, &seen, sizeof seen) == 0 &&
         seen.batch.count != 0;) {
        sort_out_held(seen.batch);
        any |= seen.batch.count != 0;
    }
    return any;
}

bool drain_quarantine()
{
    bool any = false;
    for (std::vector<uint64_t> rest = std::exchange(quarantine, {}); !rest.empty();) {
        const uint64_t frame = rest.back();
        rest.pop_back();
        if (!is_held(frame)) {
            send_frame(NAGI_FREE_FRAMES, frame);
            any = true;
        } else if (frame & NAGI_FRAME_LARGE) {
            give_order(0, {NAGI_SPLIT_FRAME, {nagi::align_down(frame)}});
            for (size_t offset = 0; offset < large_page_size; offset += page_size)
                rest.push_back(nagi::align_down(frame) + offset);
        } else {
            quarantine.push_back(frame);
        }
    }
    return any;
}

bool hide_quarantine()
{
    drain_quarantine();
    for (const uint64_t frame : quarantine)
        send_frame(NAGI_HIDE_FRAMES, frame);
    return !quarantine.empty();
}

bool help_paging(Space& space, long obstacle)
{
    Job& job = space.job;
    if (obstacle != ENOSPC) {
        bool any = false;
        for (size_t index = 0; index < spaces.size(); index++)
            any |= &spaces[index].job == &job && spaces[index].let_go({UserAddr{0}, UserAddr{window_end}});
        return any;
    }
    if (job.loans.size() == job.far_blocks)
        return false;
    nagi_frames loan{1, {job.loans.emplace_back(raw(take_linux_memory(large_page_size)) | NAGI_FRAME_LARGE)}};
    return space.order(NAGI_LEND_FAR, {}, &loan, sizeof loan) == 0;
}

} // namespace sim
