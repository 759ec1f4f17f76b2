// An address space as Linux has it: the window on the LWK's memory, and the mappings that the LWK mirrors.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "test/machine/linux/link.h"

namespace sim {

using nagi::Range;

constexpr uint64_t window_end = uint64_t{1} << 40;
constexpr nagi_limits usual_limits{~0ULL, ~0ULL, 8 << 20, ~0ULL};

// Linux's own pages.
class File {
public:
    File() = default;
    File(const File& other);
    ~File();

    PhysAddr page(uint64_t index);
    uint64_t& word(uint64_t offset);

    // Gives an empty file its first 2 MiB in one piece.
    void take_large_page();
    bool has_large_page() const { return has_large_page_; }

    // Gives the page another frame, as compaction does.
    void migrate(uint64_t index);

    bool lies_across = false; // A card must leave its pages with Linux.

private:
    std::map<uint64_t, PhysAddr> pages_;
    bool has_large_page_ = false;
};

// A reference to a page of the LWK's, as direct I/O takes one.
class Pin {
public:
    explicit Pin(PhysAddr page);
    Pin(const Pin& other) = delete;
    ~Pin();

    PhysAddr page() const { return page_; }
    std::byte* bytes() const;

private:
    PhysAddr page_;
    Stamp since_ = stamp();
};

struct Job {
    unsigned first_core = 0, core_count = 0; // With no count, it has all cores.
    uint64_t flags = 0;                      // enum nagi_job_flag
    unsigned copies = 1;
    unsigned far_blocks = 64;
    int64_t limit = 0; // Of each address space, as a cgroup would set it.
    std::vector<uint64_t> loans{};

    unsigned any_core() const { return first_core + below(core_count); }
};

class Space {
public:
    Space(Job& owner, const nagi_mailbox& first_thread);
    void inherit(const Space& parent, const nagi_window_plan& plan);
    void end();

    long order(nagi_command command, std::array<uint64_t, 2> args = {}, void* payload = nullptr,
               size_t size = 0);

    // The window (window.cpp). A copy reaches mirrored memory too. Null and false stand for EFAULT.
    std::shared_ptr<Pin> pin(uint64_t address, Access access);
    bool copy(void* own, uint64_t address, size_t size, Access access);
    void show_window(Range range, uint32_t rights);
    bool mend_window(Range range); // Returns whether there was a hole.
    void withdraw(Range range, nagi_frames& batch);
    bool let_go(Range range);

    // The mirror (mirror.cpp).
    void map(Range range, const std::shared_ptr<File>& file, uint64_t offset, uint32_t rights,
             bool is_shared);
    void unmap(Range range);
    void protect(Range range, uint32_t rights);
    void remap(Range old, Range target, bool keep_old);
    void revoke(Range range);
    void revoke(const File& file, uint64_t index);
    long lend(uint64_t address, uint64_t how, uint64_t* list, nagi_mirror_pages& lent);
    long operate(std::span<const uint64_t> arguments, nagi_atomic_word& old); // NAGI_ATOMIC
    bool find_mapping(Range range, nagi_segment& found) const;

    // Linux's lock on all mappings.
    static inline Lock mappings_lock;

    Job& job;
    nagi_space_record* record; // Null once it has ended.
    const uint64_t serial;
    unsigned shadows = 0;
    std::function<void(Space&, const nagi_user_fault&)> watcher;

private:
    struct Mapped {
        std::shared_ptr<File> file;
        uint64_t index;
        uint32_t rights;
        bool is_shared;
    };

    std::optional<PhysAddr> see(uint64_t address);
    std::optional<uint32_t> window_rights_at(uint64_t address) const;
    bool window_allows(uint64_t address, Access access) const;
    void unmap_from_window(Range range); // Under its lock.
    void empty_window(Range range);
    void revoke_locked(Range range);
    void unmap_locked(Range range);

    uint64_t handle_, page_table_;
    Lock order_lock_, window_lock_;
    std::map<uint64_t, std::shared_ptr<Pin>> window_;
    std::deque<std::pair<Range, uint32_t>> window_rights_; // The last that has an address holds.
    std::map<uint64_t, Mapped> mapped_;
    std::set<uint64_t> lent_;
    uint64_t revocations_ = 0;
};

inline std::deque<Space> spaces;

// Frames that the LWK has given up while Linux held them. These return whether there were any.
bool drain_quarantine();
bool hide_quarantine();

// Lends far memory, or lets go of what the job's windows show. Returns whether that helped.
bool help_paging(Space& space, long obstacle);

PhysAddr take_linux_memory(size_t size, bool across = false);
void give_linux_memory(PhysAddr start, size_t size);

} // namespace sim
