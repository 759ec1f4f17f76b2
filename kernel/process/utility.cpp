#include "kernel/process/utility.h"

#include "kernel/mm/window.h"
#include "kernel/process/program.h"
#include "kernel/process/signal.h"

namespace nagi::utility {
namespace {

// Those that wait on a futex must count themselves, and all must leave the low concurrency ids to Linux.
void share_program_with_linux(Program& program, const nagi_utility_places& places)
{
    const unsigned cpus = std::min<unsigned>(places.cpu_count, NAGI_MAX_CPUS);
    program.first_concurrency_id = cpus - std::min(cpus, program.job().cores.count());
    program.backs_ahead_for_linux = true;
    program.futex_tallies = UserAddr{places.tallies};
    program.for_each_thread([](Thread& thread) {
        thread.rseq.was_interrupted = true;
        thread.request_work();
        thread.wake();
    });
    program.tlb().flush({});
}

// Any core that is idle can then serve it.
CpuSet serving_cores(const Job& job)
{
    if (!(job.flags & NAGI_JOB_LAST_CORE_SERVES))
        return job.cores;
    unsigned last = 0;
    job.cores.for_each([&](unsigned cpu) { last = cpu; });
    CpuSet only_last;
    only_last.add(last);
    return only_last;
}

Result<void> prepare(Thread& self)
{
    Program& program = self.program();
    const auto held = TRY(program.layout.lock(self));
    TRY(window::make_whole(self));
    const bool is_first = !program.has_utility_threads();
    const nagi_utility_places places = TRY(self.prepare_utility(is_first));
    if (places.state == 0 || places.tallies == 0)
        return Errno::Fault;
    if (is_first)
        share_program_with_linux(program, places);
    self.utility.state = UserAddr{places.state};
    return self.allow_cpus(serving_cores(self.job()));
}

bool ignores_any(const Thread& self, SignalSet signals)
{
    while (signals != 0 && self.actions->of(std::countr_zero(signals) + 1).handler != SignalAction::ignored)
        signals &= signals - 1;
    return signals != 0;
}

bool is_prepared(const Thread& thread) { return raw(thread.utility.state.load()) != 0; }

// Visits the other prepared threads by slot, with no lock held. `visit` gets the arguments for NAGI_RECALL.
template <class Wanted, class Visit> void for_each_other(Thread& self, Wanted is_wanted, Visit visit)
{
    for (unsigned from = 0; self.program().has_utility_threads();) {
        unsigned slot = NAGI_MAX_THREADS;
        Arguments arguments{};
        self.program().for_each_thread([&](const Thread& other) {
            if (&other == &self || other.slot() < from || other.slot() > slot || !is_wanted(other))
                return;
            slot = other.slot();
            arguments = {raw(other.utility.state.load()), static_cast<uint64_t>(other.pid()),
                         static_cast<uint64_t>(other.tid())};
        });
        if (slot == NAGI_MAX_THREADS)
            return;
        visit(arguments);
        from = slot + 1;
    }
}

Result<void> run_on_linux(Thread& self)
{
    const UserAddr state = self.utility.state;
    const auto [area, size, signature] = self.rseq.registration;
    const bool may_call = self.checks.open_below() != 0 && !self.program().is_traced();
    leave_sequence(self);
    TRY(arch::lend_state(self.context, state));
    const long why =
        TRY(self.ask(NAGI_RUN_ON_LINUX, {self.signal_mask(), may_call, raw(area), size, signature}));
    TRY(arch::take_state_back(self.context, state));
    self.rseq.was_interrupted = true;
    self.utility.stays_at = why == NAGI_RETURN_FOR_INSTRUCTION ? self.registers().instruction() : UserAddr{};
    return {};
}

} // namespace

Result<void> become(Thread& self)
{
    if (!is_prepared(self))
        TRY(prepare(self));
    self.utility.is_wanted = true;
    self.request_work();
    return {};
}

// Whoever is about to ignore a signal keeps the threads here until the action says so.
bool runs_on_linux(const Thread& self)
{
    return self.utility.is_wanted && self.program().keepers == 0 && !self.is_traced() &&
           !ignores_any(self, utility_signals) && arch::can_lend_state(self.context) &&
           (arch::filtered_threads_can_leave || !self.checks.filter());
}

void leave_for_linux(Thread& self)
{
    const UserAddr stays_at = self.utility.stays_at;
    if (!runs_on_linux(self) || (raw(stays_at) != 0 && self.registers().instruction() == stays_at))
        return;
    self.request_work();
    if (!is_prepared(self)) { // A recall may have passed it over, so it must look for work once more.
        self.utility.is_wanted = static_cast<bool>(prepare(self));
        return;
    }
    self.utility.is_away = true;
    if (!run_on_linux(self))
        raise_fatal_fault(self, {SIGSEGV, SI_KERNEL});
    self.utility.is_away = false;
}

void recall_others(Thread& self)
{
    for_each_other(self, is_prepared,
                   [&](const Arguments& other) { std::ignore = self.ask(NAGI_RECALL, other); });
}

KeptHere::KeptHere(Thread& self) : self_(self)
{
    self.program().keepers++;
    recall_others(self);
}

KeptHere::~KeptHere() { self_.program().keepers--; }

// Each attempt takes a moment. A call that no signal ends must not keep the caller for ever.
void KeptHere::await_registers() const
{
    constexpr int most_attempts = 2000;
    const auto is_away = [](const Thread& thread) { return thread.utility.is_away.load(); };
    bool any_is_away = true;
    for (int attempt = 0; attempt < most_attempts && std::exchange(any_is_away, false); attempt++) {
        for_each_other(self_, is_away, [&](const Arguments& other) {
            any_is_away |= static_cast<bool>(self_.ask(NAGI_RECALL, {other[0], other[1], other[2], true}));
        });
    }
}

} // namespace nagi::utility
