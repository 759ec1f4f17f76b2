// The CPU and node trees of /sys, and /proc/cpuinfo, as they were before Linux gave CPUs away, or as a
// card has them.
#pragma once

#include <optional>

#include "mcexec/proxy/view/path.h"

namespace nagi::view {

// Lays the record of ihk/lib/topology_record.h over Linux's files. The program knows only logical paths:
// the ones that the files would have in Linux, absolute and without links.
class Topology {
public:
    constexpr explicit Topology(string_view record, bool is_card = false) : record_(record), is_card_(is_card)
    {
    }

    // The machine that this process runs on. It is the host, unless show_card() has been called.
    static Topology of_job();
    static void show_card(unsigned device);

    string_view record() const { return record_; }
    bool is_card() const { return is_card_; }

    // Whether Linux's file at a logical path tells of another machine. A card's record takes the place of
    // all.
    bool replaces(string_view path) const { return is_card_ && covers(path); }

    // Whether `path` may lead to such a file. It costs next to nothing.
    bool may_be_replaced(const Path& path) const;

    // Whether a logical path is one that the record might hold.
    static bool covers(string_view path);

    // Whether Linux's name for an open file lies anywhere in the record.
    bool contains(string_view path) const { return take(path, record_) && (path.empty() || path[0] == '/'); }

    // Turns the name of a recorded file into its logical path. Returns false for any other.
    bool make_logical(Path& path) const;

    // Whether `path` is relative, to a directory that the program got from the record.
    bool starts_inside(int directory, const Path& path) const;

    // Whether Linux may have failed to find `path` only because a CPU is offline, or a card's. It costs
    // little.
    bool may_be_hidden(int directory, const Path& path, bool follow) const;

    // Looks a path up as Linux would if it still had its CPUs. `follow` concerns the last component.
    // What a card lacks is not found missing here, but in its record.
    bool resolve(int directory, const Path& path, bool follow, Path& logical) const;

    // Gives the record's file for a logical path, unless Linux's own is true.
    bool find_recorded(string_view logical, Path& recorded) const;

private:
    long read_link(const Path& logical, Path& target) const;

    // Whether a path that Linux lacks is in the record. Nothing, if that takes a closer look.
    std::optional<bool> find_at_once(const Path& path) const;

    string_view record_;
    bool is_card_;
};

} // namespace nagi::view
