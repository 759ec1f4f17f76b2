// Runs a utility thread's program in its shadow. The driver hears of each of its calls before Linux makes
// it, and sends the shadow here.
//
// Calls and signals both begin at the top of the shadow's stack, so nothing there outlives an entry into the
// program. Whatever finds the thread needing the LWK never returns: it answers, and serves the requests
// itself.
#include <linux/rseq.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include <new>

#include "arch/this/proxy/entry.h"
#include "arch/this/proxy/lent_state.h"
#include "base/address.h"
#include "base/signals.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/requests/utility_calls.h"
#include "mcexec/proxy/shadow/signals.h"

extern "C" [[gnu::visibility("hidden")]] char __ehdr_start[], __etext[];

namespace nagi {
namespace {

// Each side sets its bit, and learns of the other's by the same atomic step. The highest bits count those who
// may be about to send the signal.
enum Whereabouts : uint32_t { InProgram = 1 << 0, Recalled = 1 << 1, OnLinux = 1 << 2, OneSender = 1 << 3 };

void nap()
{
    timespec span{0, 50'000};
    linux_call(SYS_ppoll, nullptr, 0, &span, nullptr);
}

// Gives up after a while, for the other side may have been stopped or killed.
template <class Condition> void nap_until(Condition holds)
{
    constexpr int most_naps = 1000;
    for (int naps = 0; naps < most_naps && !holds(); ++naps)
        nap();
}

// The driver lets the signal come for a call of 32 bits, and for one that is stepped.
bool is_unusual_call(const siginfo_t& info)
{
    constexpr int from_dispatch = 2;
    return info.si_signo == SIGSYS && info.si_code == from_dispatch;
}

// Where the LWK has more to say about a fault, it gets to run the instruction again.
bool is_fault(const siginfo_t& info)
{
    constexpr SignalSet of_faults = set_of(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE});
    return (of_faults & signal_bit(info.si_signo)) && info.si_code > 0 &&
           !(info.si_signo == SIGBUS && info.si_code == BUS_MCEERR_AO);
}

// The driver's has no sender, and nor has ours past RLIMIT_SIGPENDING.
bool is_recall(const siginfo_t& info)
{
    return info.si_signo == recall_signal &&
           (info.si_code == SI_USER ? info.si_pid == 0
                                    : info.si_code == SI_QUEUE && info.si_int == static_cast<int>(own_mark));
}

// A core dump recalls a thread that is in a call, and that may be one which takes signals.
bool has_taken_recall(const nagi_request& call, long result)
{
    if (call.number == SYS_rt_sigtimedwait)
        return result == recall_signal;
    signalfd_siginfo record;
    return call.number == SYS_read && result >= static_cast<long>(sizeof record) &&
           copy_from_program(&record, call.args[1], sizeof record) == 0 &&
           record.ssi_signo == recall_signal && record.ssi_code == SI_QUEUE &&
           record.ssi_int == static_cast<int>(own_mark);
}

// With all signals blocked. The program's own may stand in its place.
void drop_pending_recall()
{
    const SignalSet wanted = signal_bit(recall_signal);
    const timespec no_time{};
    if (siginfo_t info;
        linux_call(SYS_rt_sigtimedwait, &wanted, &info, &no_time, sizeof wanted) > 0 && !is_recall(info))
        linux_call(SYS_rt_tgsigqueueinfo, linux_call(SYS_getpid), linux_call(SYS_gettid), recall_signal,
                   &info);
}

// The LWK turns it off whenever it has Linux judge a program's own use of it.
long stop_calls_of_program() { return arch::stop_calls_outside(__ehdr_start, __etext); }

// It lies between its shadow and the stack.
class Utility {
public:
    static Utility& of(Shadow& shadow)
    {
        // A fork writes to the very top of the first block.
        return *(reinterpret_cast<Utility*>(static_cast<char*>(shadow.stack_top()) - alignof(Utility)) - 1);
    }

    [[noreturn]] static void begin();
    long run(const nagi_request& request);
    [[noreturn]] void serve_call(arch::ProgramRegisters registers);

private:
    explicit Utility(Shadow& shadow) : shadow_(shadow) {}

    stack_t signal_stack()
    {
        const uint64_t bottom = shadow_.block() + page_size;
        return {reinterpret_cast<void*>(bottom), 0, reinterpret_cast<uint64_t>(this) - bottom};
    }

    static bool intercept(const siginfo_t& info, ucontext_t& context);
    bool take_signal(const siginfo_t& info, ucontext_t& context);
    std::optional<long> make_call(const nagi_request& call);
    long change_mask(const nagi_request& call);
    long register_sequences(int flags) const;
    void leave_no_recall_behind();
    long finish(nagi_return why);
    [[noreturn]] void go_back(nagi_return why);

    nagi_lent_state state_;
    Shadow& shadow_;
    arch::ProgramRegisters registers_;
    SignalSet mask_ = 0; // As the program knows it.
    bool may_call_ = false;
    std::array<__u64, 3> rseq_{};
};

void Utility::begin()
{
    Shadow& shadow = Shadow::current();
    Utility& self = *new (&of(shadow)) Utility(shadow);
    shadow.use_interceptor(intercept);
    shadow.payload().utility = {reinterpret_cast<uint64_t>(&self.state_),
                                reinterpret_cast<uint64_t>(futex_tallies),
                                reinterpret_cast<uint64_t>(arch::enter_from_call),
                                reinterpret_cast<uint64_t>(&self),
                                shadow.block(),
                                0};
    const stack_t stack = self.signal_stack();
    shadow.answer(linux_call(SYS_sigaltstack, &stack, nullptr));
    serve_requests(shadow);
}

long Utility::register_sequences(int flags) const
{
    return rseq_[0] == 0 ? 0 : linux_call(SYS_rseq, rseq_[0], rseq_[1], flags, rseq_[2]);
}

long Utility::run(const nagi_request& request)
{
    mask_ = request.args[0];
    may_call_ = request.args[1] != 0;
    std::copy_n(&request.args[2], rseq_.size(), rseq_.begin());
    set_signal_mask(all_signals);
    if ((shadow_.whereabouts().fetch_or(OnLinux | InProgram) & Recalled) || shadow_.holds_signal())
        return finish(NAGI_RETURN_FOR_WORK);
    if (stop_calls_of_program() < 0 || !arch::load_thread_pointers(state_) || register_sequences(0) < 0)
        return finish(NAGI_RETURN_FOR_INSTRUCTION);
    arch::enter_program(state_, signal_stack(), mask_ & ~utility_signals);
}

// A signal that came late would wait for whatever call came next, such as the read of a signalfd.
void Utility::leave_no_recall_behind()
{
    std::atomic<uint32_t>& whereabouts = shadow_.whereabouts();
    if (!(whereabouts.fetch_and(~(OnLinux | InProgram | Recalled)) & Recalled))
        return;
    nap_until([&] { return whereabouts < OneSender; });
    drop_pending_recall();
}

// A signal that came only because it is never blocked here would come again at once.
long Utility::finish(nagi_return why)
{
    leave_no_recall_behind();
    shadow_.payload().signal_mask = mask_;
    const bool must_stay =
        shadow_.holds_signal() && (signal_bit(number_of(shadow_.held_signal())) & mask_ & utility_signals);
    return must_stay ? NAGI_RETURN_FOR_INSTRUCTION : why;
}

void Utility::go_back(nagi_return why)
{
    set_signal_mask(all_signals);
    registers_.store(state_);
    register_sequences(RSEQ_FLAG_UNREGISTER);
    shadow_.answer(finish(why));
    serve_requests(shadow_);
}

bool Utility::intercept(const siginfo_t& info, ucontext_t& context)
{
    return of(Shadow::current()).take_signal(info, context);
}

bool Utility::take_signal(const siginfo_t& info, ucontext_t& context)
{
    const bool is_in_program =
        arch::ProgramRegisters::stack_pointer_in(context) - shadow_.block() >= Shadow::block_size;
    if (!is_in_program && !arch::is_resuming(context)) {
        if (is_recall(info))
            shadow_.whereabouts() |= Recalled;
        return is_recall(info);
    }
    arch::restore_vectors(context);
    if (is_in_program) {
        registers_ = arch::ProgramRegisters::in(context);
        if (is_unusual_call(info))
            registers_.repeat_call();
        if (is_unusual_call(info) || is_fault(info))
            go_back(NAGI_RETURN_FOR_INSTRUCTION);
    }
    if (!is_recall(info))
        shadow_.hold_signal(info);
    go_back(NAGI_RETURN_FOR_WORK);
}

long Utility::change_mask(const nagi_request& call)
{
    const int how = call.args[0];
    const SignalSet before = mask_;
    if (call.args[3] != sizeof before)
        return -EINVAL;
    if (SignalSet set = 0; call.args[1] != 0) {
        if (copy_from_program(&set, call.args[1], sizeof set) < 0)
            return -EFAULT;
        if (!is_way_to_change_mask(how))
            return -EINVAL;
        mask_ = changed_mask(before, how, set) & blockable_signals;

        // A guarded call, so as not to undo what the handler has blocked.
        const SignalSet on_linux = mask_ & ~utility_signals;
        const long changed = shadow_.forward_altered(
            {0,
             SYS_rt_sigprocmask,
             {SIG_SETMASK, reinterpret_cast<uint64_t>(&on_linux), 0, sizeof on_linux}});
        if (changed == NAGI_NOT_STARTED || (shadow_.holds_signal() && (mask_ & ~before))) {
            mask_ = before; // The handler comes first.
            return NAGI_NOT_STARTED;
        }
    }
    return call.args[2] != 0 ? copy_to_program(call.args[2], &before, sizeof before) : 0;
}

// The program must not see a call interrupted by a recall.
std::optional<long> Utility::make_call(const nagi_request& call)
{
    const auto is_recalled = [this] { return (shadow_.whereabouts() & Recalled) != 0; };
    if (is_recalled() || shadow_.holds_signal())
        return NAGI_NOT_STARTED;
    const auto result = call.number == SYS_rt_sigprocmask ? change_mask(call) : make_on_linux(shadow_, call);
    if (!result || !is_recalled())
        return result;
    return (result == -EINTR && !shadow_.holds_signal()) || has_taken_recall(call, *result) ? NAGI_NOT_STARTED
                                                                                            : result;
}

void Utility::serve_call(arch::ProgramRegisters registers)
{
    registers_ = registers;
    shadow_.whereabouts() &= ~InProgram;
    const auto result = may_call_ ? make_call(registers.call()) : std::nullopt;
    if (!result || *result == NAGI_NOT_STARTED) {
        registers.repeat_call();
        go_back(result ? NAGI_RETURN_FOR_WORK : NAGI_RETURN_FOR_INSTRUCTION);
    }
    registers.set_result(*result);
    shadow_.whereabouts() |= InProgram;
    registers.resume_unless(shadow_.head().signal_caught, shadow_.whereabouts(), Recalled);
    go_back(NAGI_RETURN_FOR_WORK);
}

long map_tallies()
{
    const long address = linux_call(SYS_mmap, nullptr, sizeof *futex_tallies, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (address < 0)
        return address;
    futex_tallies = reinterpret_cast<nagi_futex_tallies*>(address);
    return linux_call(SYS_madvise, address, sizeof *futex_tallies, MADV_DONTFORK);
}

} // namespace

long prepare_utility(Shadow& shadow, bool is_first)
{
    if (const long error = stop_calls_of_program(); error < 0)
        return error;
    if (const long error = is_first ? map_tallies() : 0; error < 0)
        return error;
    arch::run_on_stack(&Utility::of(shadow), Utility::begin);
}

extern "C" [[noreturn]] void serve_utility_call(arch::SavedRegisters* registers)
{
    Utility::of(Shadow::current()).serve_call(arch::ProgramRegisters(registers));
}

long run_on_linux(Shadow& shadow, const nagi_request& request) { return Utility::of(shadow).run(request); }

// A thread that is not on a CPU meets the signal before its program, so the wait need not be long.
long recall(const nagi_request& request)
{
    const auto [state, pid, tid, interrupts_call, unused, unused_too] = request.args;
    std::atomic<uint32_t>& whereabouts = Shadow::around(state).whereabouts();
    siginfo_t info{};
    info.si_code = SI_QUEUE;
    info.si_int = own_mark;
    whereabouts += OneSender;
    const bool signals = whereabouts.fetch_or(Recalled) & (interrupts_call ? OnLinux : InProgram);
    const long error = signals ? linux_call(SYS_rt_tgsigqueueinfo, pid, tid, recall_signal, &info) : 0;
    whereabouts -= OneSender;
    if (error < 0)
        return error;
    if (interrupts_call) // The LWK counts its attempts.
        nap();
    nap_until([&] { return !signals || (~whereabouts & (InProgram | Recalled)) != 0; });
    return 0;
}

} // namespace nagi
