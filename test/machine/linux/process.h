// Linux's processes, and the shadow of each of their threads.
#pragma once

#include "base/signals.h"
#include "kernel/hal/context.h"
#include "test/machine/linux/space.h"

namespace sim {

using nagi::SignalSet;

class Shadow;

constexpr uint64_t tallies_address = window_end + (4 << 20); // Each utility thread's state follows, by slot.
constexpr size_t segment_size = 3 * page_size;               // Of each of System V's.

struct Process {
    // Linux's calls are done when this holds, with its memory free if it was the last in its address space.
    bool has_ended() const { return shadows.empty(); }
    void kill(int signal) { end(128 + signal); }
    void end(int with_status);

    int pid;
    Space* space;
    SignalSet caught = 0, ignored = 0;
    std::vector<Shadow*> shadows{};
    std::optional<int> status{}; // As a shell gives it. Once it is set, the shadows leave.
    bool lends_space = false;    // Its parent waits, as after vfork.
};

class Shadow {
public:
    Shadow(Process& owner, nagi_mailbox& first, int id);

    void send(int signal); // It kills at once if it has no handler, and Linux takes it as not blocked.
    void set_priority(nagi_priority priority) { mailbox_->priority = priority; }
    nagi_limits& limits() { return mailbox_->limits; }
    void raise_stack_limit(uint64_t bytes); // As the thread's next call does.
    nagi_ids& ids() { return mailbox_->ids; }
    nagi_usage& usage() { return mailbox_->usage; }
    void wake_for_date();
    unsigned slot() const { return slot_; }

    // From now on the tracer looks at the thread before each request is served.
    using Tracer = std::function<void(const nagi_request&, nagi::arch::Context&)>;
    void trace(unsigned wishes, Tracer tracer);

    Process& process;
    const int tid;
    Actor& actor;
    uint64_t code = 0;                                                     // What it is to load.
    std::function<void(nagi_mailbox&, const nagi_request&)> before_answer; // For a scenario's perf events.
    std::function<nagi_return()>
        run_on_linux; // A utility thread's program. Without one it comes back at once.

private:
    using Arguments = std::array<uint64_t, 6>;

    // The driver's side of the mailbox (shadow.cpp).
    void run();
    void bind(nagi_mailbox& mailbox);
    void answer(long result);
    bool take_request();
    void call_for_attention(nagi_attention why);
    void dismiss_thread();
    void leave_space(Space& space);
    bool must_leave() const { return has_exited_ || process.status; }

    // The driver's and Linux's parts in signals (signals.cpp).
    std::vector<nagi_signal>::iterator next_signal();
    bool has_signal() { return next_signal() != pending_.end(); }
    void publish_pending(SignalSet signals);
    void listen_for_signals();
    void take_over_signals();
    long take_signal();
    long set_action(int signal, uint64_t handler);

    // The requests (requests.cpp), and the system calls among them (calls.cpp).
    long serve(const Arguments& args);
    long load();
    long clone();
    long execute(uint64_t new_code);
    long map_file(const Arguments& args);
    long prepare_utility(bool is_first);
    long relieve_shortage();
    long raise_allowance(int64_t wanted);
    long reach_affinity(int id);
    long make_call(unsigned number, const Arguments& args);
    template <class Done> long wait_in_call(Done done);

    nagi_mailbox* mailbox_ = nullptr;
    nagi_mailbox* near_ = nullptr;
    unsigned slot_ = 0, load_step_ = 0;
    Tracer tracer_;
    nagi_request request_{};
    nagi_payload payload_{};
    std::vector<nagi_signal> pending_;
    SignalSet mask_ = nagi::blockable_signals, maybe_pending_ = nagi::all_signals;
    SignalSet mask_after_exec_ = 0;
    bool is_told_ = false, has_exited_ = false;
};

// All of Linux that a scenario can see or set. Each round has a new one.
struct Linux {
    std::deque<Job> jobs;
    std::deque<Process> processes;
    std::deque<Shadow> shadows;
    int last_pid = 100;

    std::vector<std::shared_ptr<File>> files; // A descriptor, or a System V id, is an index.
    std::deque<std::byte> pipe;               // What read and write use, whatever the descriptor.

    // The calls that have no effect here, and what they return. Any other that is unknown gives ENOSYS.
    std::map<unsigned, long> answers;
    std::map<unsigned, unsigned> calls; // How often each was made, by number.
    std::vector<nagi_request> requests; // The dumps, traces, policies, events and refusals.

    Process* find(int pid);
    Shadow* find_shadow(int tid);
};
inline Linux linux_kernel;

// As mcexec does.
Process& launch(const Job& job, std::function<void()> program);

// Waits for all processes, and takes back what they held.
void clean_up_linux();

void retire_page(PhysAddr page);

} // namespace sim
