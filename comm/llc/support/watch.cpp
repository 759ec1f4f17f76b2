#include "comm/llc/support/watch.h"

#include <mutex>
#include <optional>

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "comm/llc/support/spin.h"
#include "comm/llc/support/system.h"

namespace nagi::llc {
namespace {

// One for each process. It never ends, since its memory stays registered.
class Monitor {
public:
    static Monitor& get()
    {
        static Monitor* monitor = [] {
            // A child inherits neither the thread nor the registrations.
            pthread_atfork(nullptr, nullptr, [] { monitor = new Monitor(monitor); });
            return new Monitor(nullptr);
        }();
        return *monitor;
    }

    // To register a part would split a mapping, which mremap() then refuses. Nothing is ever protected.
    void listen_to(Range range, Range mappings)
    {
        const std::lock_guard starting(start_lock_);
        if (!thread_)
            start();
        const auto accepts = [&](Range part) {
            uffdio_register request{{part.start, part.size()}, UFFDIO_REGISTER_MODE_WP, 0};
            return ioctl(*file_, UFFDIO_REGISTER, &request) == 0;
        };
        // The LWK takes no stack whole, since the arguments at its top are Linux's.
        if (!accepts(mappings) &&
            !accepts({range.start / page_size * page_size, round_up(range.end, page_size)}))
            fail(EOPNOTSUPP, "the memory at {:#x} needs LLC_STAYS_MAPPED, since {}", range.start,
                 errno == EBUSY ? "another userfaultfd has it" : "it is a file's, a device's or System V's");
    }

    Watch::Entries::iterator add(Range range, std::atomic<uint64_t>& word)
    {
        Watch::Entries one{{range.start, {range.end, &word}}};
        const std::lock_guard guard(lock);
        longest_ = std::max(longest_, range.size());
        return entries_.insert(one.extract(one.begin()));
    }

    // The caller frees the node, outside the lock.
    Watch::Entries::node_type remove(Watch::Entries::iterator entry)
    {
        const std::lock_guard guard(lock);
        return entries_.extract(entry);
    }

    // Linux refuses this request from the start of an unmap until its notice has been read.
    void catch_up()
    {
        const std::lock_guard starting(start_lock_);
        uffdio_writeprotect nothing{};
        while (thread_ && ioctl(*file_, UFFDIO_WRITEPROTECT, &nothing) != 0 && errno == EAGAIN)
            sched_yield();
    }

    uint64_t settle() const
    {
        spin_until([&] { return !reading_; });
        return zeroed_;
    }

    std::mutex lock; // For the entries and the gates
    List<Gate, &Gate::link> gates;

private:
    explicit Monitor(const Monitor* parent) : parent_(parent)
    {
        // While a child kept it open, the parent's exit would not end it.
        if (parent_ && parent_->file_)
            close(*parent_->file_);
    }

    void start()
    {
        const long file = syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
        if (file < 0)
            fail(EOPNOTSUPP, "memory needs LLC_STAYS_MAPPED here, since userfaultfd() fails: {}",
                 std::strerror(errno));
        file_.emplace(static_cast<int>(file), "make a userfaultfd");
        uffdio_api api{UFFD_API,
                       UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP, 0};
        check(ioctl(*file_, UFFDIO_API, &api) == 0, "ask for notice of unmaps");
        thread_.emplace("llc-unmaps", [this] {
            pollfd readable{*file_, POLLIN, 0};
            while (poll(&readable, 1, -1) < 0 || readable.revents == POLLIN)
                read_notices();
        });
    }

    void read_notices()
    {
        const std::lock_guard guard(lock);
        reading_ = true;
        for (Gate& gate : gates)
            gate.shut_for_unmap();
        uffd_msg notice{};
        while (read(*file_, &notice, sizeof notice) == sizeof notice)
            if (notice.event == UFFD_EVENT_REMAP)
                zero_words({notice.arg.remap.from, notice.arg.remap.from + notice.arg.remap.len});
            else
                zero_words({notice.arg.remove.start, notice.arg.remove.end});
        for (Gate& gate : gates)
            gate.open();
        reading_ = false;
    }

    void zero_words(Range gone)
    {
        auto entry = entries_.lower_bound(gone.start - std::min(gone.start, longest_));
        for (; entry != entries_.end() && entry->first < gone.end; ++entry)
            if (entry->second.end > gone.start && entry->second.word->exchange(0) != 0)
                ++zeroed_;
    }

    const Monitor* parent_; // A child cannot free it, since its locks may be held
    std::mutex start_lock_;
    std::optional<Descriptor> file_;
    std::optional<UtilityThread> thread_;
    Watch::Entries entries_;
    uintptr_t longest_ = 0;
    std::atomic<bool> reading_ = false;
    std::atomic<uint64_t> zeroed_ = 0;
};

} // namespace

Watch::Watch(Range range, const Mappings& mappings, std::atomic<uint64_t>& word)
{
    Monitor& monitor = Monitor::get();
    try {
        monitor.listen_to(range, mappings.whole);
    } catch (const Error&) {
        if (make_permanent(range))
            return;
        throw;
    }
    entry_ = monitor.add(range, word);
    listed_ = true;
}

Watch::~Watch()
{
    if (listed_)
        Monitor::get().remove(entry_);
}

void Watch::catch_up() { Monitor::get().catch_up(); }

uint64_t Watch::settle() { return Monitor::get().settle(); }

void Gate::enlist()
{
    const std::lock_guard guard(Monitor::get().lock);
    Monitor::get().gates.push_back(*this);
}

void Gate::delist()
{
    const std::lock_guard guard(Monitor::get().lock);
    Monitor::get().gates.remove(*this);
}

} // namespace nagi::llc
