// A process's mappings. The LWK knows its own memory, and Linux knows what has a file behind it.
#pragma once

#include "base/rights.h"
#include "mcexec/proxy/view/files.h"

namespace nagi::view {

// The entries of Linux's maps or smaps that are the program's: neither the window nor the proxy's own.
class MirrorEntries {
public:
    MirrorEntries(int file, uint64_t window_end) : lines_(file), window_end_(window_end) {}

    // Afterwards, lines() is at the entry's first line.
    std::optional<nagi_segment> next();

    // Moves on to the entry's next line, if it has one.
    bool next_field();

    Lines& lines() { return lines_; }

    // For a program that has another.
    void hide_vdso() { hides_vdso_ = true; }

    // Linux lists nothing at all for a thread that has exited.
    bool saw_any() const { return saw_any_; }

private:
    Lines lines_;
    uint64_t window_end_;
    bool at_next_entry_ = false;
    bool saw_any_ = false;
    bool hides_vdso_ = false;
};

// All mappings, in rising order and without overlap, even while other threads change them.
class Mappings {
public:
    Mappings(const Subject& subject, int file) : lwk_(subject.lwk), mirror_(file, subject.process.window_end)
    {
    }

    // For one that has NAGI_REGION_MIRROR, mirror() is at Linux's entry.
    std::optional<nagi_segment> next();

    // For one that Linux does not name.
    using Name = Text<NAGI_NAME_SIZE + 8>;
    Name name_of(const nagi_segment& region) const;

    MirrorEntries& mirror() { return mirror_; }

private:
    const nagi_segment* peek_region();
    std::optional<nagi_segment> take_lowest();
    void complete_stack(nagi_segment& stack);

    Lwk lwk_;
    MirrorEntries mirror_;
    std::optional<nagi_segment> waiting_entry_;
    nagi_regions batch_{};
    size_t taken_ = 0;
    bool regions_ended_ = false;
    uint64_t shown_up_to_ = 0;
};

inline uint64_t page_size_of(const nagi_segment& region) { return nagi_region_unit(region.flags); }

inline uint32_t rights_of(const nagi_segment& region) { return Rights{region.rights}.without_key(); }

inline bool is_mirror(const nagi_segment& mapping) { return (mapping.flags & NAGI_REGION_MIRROR) != 0; }

inline bool is_named_by_linux(const nagi_segment& mapping)
{
    return is_mirror(mapping) && (mapping.flags & NAGI_REGION_VDSO) == 0;
}

} // namespace nagi::view
