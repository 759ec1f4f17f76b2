#include "mcexec/proxy/view/mappings.h"

#include <sys/mman.h>

namespace nagi::view {
namespace {

struct Entry {
    nagi_segment range;
    string_view name;
};

// "start-end rights offset device inode name". A field of smaps starts with a capital, and gives nothing.
std::optional<Entry> parse_entry(string_view line)
{
    const std::optional<uint64_t> start = take_number(line, 16);
    const std::optional<uint64_t> end = take(line, "-") ? take_number(line, 16) : std::nullopt;
    const string_view letters = take_word(line);
    if (!start || !end || letters.size() != 4)
        return std::nullopt;
    for (int skipped = 0; skipped < 3; ++skipped)
        take_word(line);
    skip_blanks(line);

    const uint32_t rights = (letters[0] == 'r' ? PROT_READ : 0) | (letters[1] == 'w' ? PROT_WRITE : 0) |
                            (letters[2] == 'x' ? PROT_EXEC : 0);
    const uint32_t flags = NAGI_REGION_MIRROR | (letters[3] == 's' ? NAGI_REGION_SHARED : 0);
    return Entry{{*start, *end, rights, flags}, line};
}

bool is_window(const Entry& entry)
{
    return (entry.range.flags & NAGI_REGION_SHARED) != 0 && entry.name == "anon_inode:nagi-window";
}

// What Linux maps above the window of its own accord, and the program uses.
bool is_from_kernel(const Entry& entry, bool hides_vdso)
{
    return is_among(entry.name, {"/[aio] (deleted)", "anon_inode:[io_uring]"}) ||
           (!hides_vdso && is_among(entry.name, {"[vdso]", "[vvar]", "[vvar_vclock]"}));
}

} // namespace

std::optional<nagi_segment> MirrorEntries::next()
{
    while (std::exchange(at_next_entry_, false) || lines_.next()) {
        saw_any_ = true;
        const std::optional<Entry> entry = parse_entry(lines_.line());
        if (entry &&
            (entry->range.start < window_end_ ? !is_window(*entry) : is_from_kernel(*entry, hides_vdso_)))
            return entry->range;
    }
    return std::nullopt;
}

bool MirrorEntries::next_field()
{
    if (at_next_entry_ || !lines_.next())
        return false;
    string_view line = lines_.line();
    at_next_entry_ = take_number(line, 16).has_value();
    return !at_next_entry_;
}

const nagi_segment* Mappings::peek_region()
{
    if (taken_ == batch_.count && !regions_ended_) {
        batch_ = lwk_.regions_above(taken_ > 0 ? batch_.regions[taken_ - 1].end : 0).value_or(nagi_regions{});
        taken_ = 0;
        regions_ended_ = batch_.count == 0;
    }
    return regions_ended_ ? nullptr : &batch_.regions[taken_];
}

std::optional<nagi_segment> Mappings::take_lowest()
{
    if (!waiting_entry_)
        waiting_entry_ = mirror_.next();
    if (!mirror_.saw_any())
        return std::nullopt;
    const uint64_t entry_start = waiting_entry_ ? waiting_entry_->start : UINT64_MAX;

    const nagi_segment* region = peek_region();
    for (; region && is_mirror(*region) && region->end <= entry_start; region = peek_region())
        ++taken_;
    if (region && region->start <= entry_start) {
        if (!is_mirror(*region))
            return batch_.regions[taken_++];
        if (waiting_entry_)
            waiting_entry_->flags |= region->flags;
        if (region->flags & NAGI_REGION_VDSO)
            mirror_.hide_vdso();
    }
    return std::exchange(waiting_entry_, std::nullopt);
}

// Linux reads cmdline and environ only from memory of its own, so the top of the stack is a mirror.
// Of a stack that mprotect has split, only the top part keeps the name, as on Linux.
void Mappings::complete_stack(nagi_segment& stack)
{
    const nagi_segment* above = peek_region();
    if (!above || above->start != stack.end || (above->flags & NAGI_REGION_STACK) == 0)
        return;
    if (is_mirror(*above))
        stack.end = above->end;
    else
        stack.flags &= ~NAGI_REGION_STACK;
}

Mappings::Name Mappings::name_of(const nagi_segment& region) const
{
    Name name;
    if (region.flags & (NAGI_REGION_STACK | NAGI_REGION_HEAP))
        name << (region.flags & NAGI_REGION_STACK ? "[stack]" : "[heap]");
    else if (region.flags & NAGI_REGION_VDSO)
        name << "[vdso]";
    else if (const auto given = region.flags & NAGI_REGION_NAMED ? lwk_.name(region.start) : std::nullopt)
        name << "[anon:" << given->text << ']';
    return name;
}

std::optional<nagi_segment> Mappings::next()
{
    while (std::optional<nagi_segment> mapping = take_lowest()) {
        // The kernels were asked at different moments, and a region may have grown between two batches.
        if (!is_mirror(*mapping))
            mapping->start = std::max<uint64_t>(mapping->start, shown_up_to_);
        if (mapping->start < shown_up_to_ || mapping->start >= mapping->end)
            continue;
        if (!is_mirror(*mapping) && (mapping->flags & NAGI_REGION_STACK) != 0)
            complete_stack(*mapping);
        shown_up_to_ = mapping->end;
        return mapping;
    }
    return std::nullopt;
}

} // namespace nagi::view
