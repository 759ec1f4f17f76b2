// The record of a run, from which `mcstage resume` carries on. docs/mcstage.md gives the format.
//
// The local directory itself says what has yet to arrive. No file's safety depends on a record that
// follows `started`, so those are written without a sync, and are dropped if the disk is full.
#pragma once

#include "tools/mcstage/copy/packed.h"

#include <map>
#include <set>

namespace nagi::stage {

struct Settings {
    std::string run_id;
    std::string global;
    uint64_t capacity = 0;
    uint64_t bandwidth = 0; // bytes a second, or 0 for no limit
    double patience = 0;    // seconds for which a failing destination may hold the job
    std::vector<std::string> excludes;
    std::vector<std::string> privates;
    Packing packing;
    std::string archive; // or empty

    bool operator==(const Settings&) const = default;
    // With an archive it is that which is packed.
    Packing global_packing() const { return archive.empty() ? packing : Packing{}; }
};

// A pattern with a slash is for a path from the top, and any other for each name in it.
bool matches_any(const std::string& path, const std::vector<std::string>& patterns);

enum class Role : char {
    Preexisting = 'k', // was in the local directory before the run
    Input = 'i',       // was copied to the local directory
    GlobalInput = 'l', // was copied to the global directory, for a job that runs there
    Output = 'o',      // had arrived; only in version 1
};

struct Entry {
    Role role = Role::Preexisting;
    Stamp stamp;
    int64_t born = 0; // or, of a GlobalInput, when its status last changed
    mode_t mode = 0;
    uint64_t digest = 0; // of an output, as is the next
    Stamp global;        // without its inode

    Entry() = default;
    Entry(Role role, const Metadata& meta)
        : role(role), stamp(meta), born(role == Role::GlobalInput ? nanoseconds(meta.st_ctim) : 0),
          mode(meta.st_mode)
    {
    }
    bool describes(const Metadata& meta) const;
};

// Paths are relative to the local directory, and so to the global one.
class Journal {
public:
    static Journal create(const std::string& file, const Settings& settings);
    static Journal load(const std::string& file);

    int version() const { return version_; }
    const Settings& settings() const { return settings_; }
    bool started() const { return started_; }
    void start();

    const std::map<std::string, Entry>& entries() const { return entries_; }
    const std::map<std::string, Entry>& global_inputs() const { return global_inputs_; }
    // Whether it is an input, or was there before the run, and the job has not changed it.
    bool is_untouched(const std::string& path, const Metadata& meta) const;
    void record(const std::string& path, const Entry& entry);
    void forget(const std::string& path);

    // Versions of global files that the job has overwritten, or that are earlier copies of its own.
    // Any other that stands in an output's way is someone else's work.
    bool is_superseded(const Metadata& meta) const { return superseded_.contains(Stamp(meta)); }
    void supersede(const std::vector<Stamp>& versions);
    void drop(const Stamp& version) { superseded_.erase(version); }

    // Global directories that may hold drafts, each with the time that it should have, or 0.
    const std::map<std::string, int64_t>& draft_directories() const { return draft_directories_; }
    void begin_drafts(const std::string& directory, int64_t modified);
    void end_drafts(const std::string& directory);

    // For when nothing is on its way, which makes the last two kinds of record useless.
    void shorten();

private:
    explicit Journal(std::string file) : path_(std::move(file)) {}

    bool replay(std::istream& in);
    void append(const std::string& record);

    std::string path_;
    Fd file_;
    uint64_t size_ = 0;
    uint64_t lasting_size_ = 0; // up to the last record that shorten() must keep
    int version_ = 2;
    Settings settings_;
    bool started_ = false;
    std::map<std::string, Entry> entries_;
    std::map<std::string, Entry> global_inputs_;
    std::set<Stamp> superseded_;
    std::map<std::string, int64_t> draft_directories_;
};

} // namespace nagi::stage
