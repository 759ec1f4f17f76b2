#include "tools/mcnoise/measure.h"

#include "common/duration.h"
#include "processor.h"
#include "tools/mcnoise/analysis.h"
#include "tools/mcnoise/causes.h"
#include "tools/mcnoise/injector.h"

#include <atomic>
#include <cmath>
#include <thread>

#include <fmt/core.h>
#include <sys/utsname.h>

namespace nagi::noise {
namespace {

constexpr double most_samples = 10e6, most_samples_in_all = 200e6;
constexpr double detours_per_second_kept = 50e3;
constexpr double warm_up = 20e6;

struct Plan {
    Kernel kernel;
    Speed speed;
    Probe probe;
    size_t capacity;
    std::optional<Source> injection;

    uint64_t ticks(double ns) const { return std::llround(ns * speed.ticks_per_ns); }
};

// Keeps the threads in step. They spin, since a thread that slept or exited would disturb the rest.
class SpinBarrier {
public:
    explicit SpinBarrier(size_t threads) : threads_(threads) {}

    // Waits for all threads. The leader then acts before any goes on. False if one has given up.
    template <class Action> bool pass(bool leader, Action action)
    {
        const size_t round = round_;
        ++arrived_;
        while (!abandoned_ && (leader ? arrived_ < threads_ : round_ == round))
            std::this_thread::yield(); // a new thread may need this core in order to leave it
        if (leader && !abandoned_) {
            action();
            arrived_ = 0;
            ++round_;
        }
        return !abandoned_;
    }

    void abandon() { abandoned_ = true; }

private:
    const size_t threads_;
    std::atomic<size_t> arrived_ = 0, round_ = 0;
    std::atomic<bool> abandoned_ = false;
};

// One core's part.
struct Lane {
    unsigned cpu = 0;
    std::vector<Sample> buffer;
    Recording recording;
    Core core;
    std::exception_ptr failure;
};

class Team {
public:
    Team(const Plan& plan, const Cpus& cpus) : plan_(plan), barrier_(cpus.size())
    {
        for (const unsigned cpu : cpus)
            lanes_.emplace_back().cpu = cpu;
    }

    // The calling thread takes the first core, so that no idle thread has to share one.
    std::vector<Lane> run() &&
    {
        std::vector<std::jthread> threads;
        try {
            for (size_t lane = 1; lane < lanes_.size(); ++lane)
                threads.emplace_back([this, lane] { serve(lanes_[lane]); });
        } catch (...) {
            barrier_.abandon();
            throw;
        }
        serve(lanes_.front());
        threads.clear();
        for (const Lane& lane : lanes_)
            if (lane.failure)
                std::rethrow_exception(lane.failure);
        return std::move(lanes_);
    }

private:
    void serve(Lane& lane)
    try {
        run_on({lane.cpu});
        // Filled here, so that the pages are present and on this core's node.
        lane.buffer.resize(plan_.capacity);
        std::optional<Injector> injector;
        if (plan_.injection)
            injector.emplace(plan_.ticks(plan_.injection->length));
        // A rehearsal brings in the code, and the core up to speed.
        Probe rehearsal = plan_.probe;
        rehearsal.duration = plan_.ticks(warm_up);
        record(rehearsal, lane.buffer);
        read_own_counts(plan_.kernel);

        if (!meet(lane, before_))
            return;
        if (injector)
            injector->repeat_every(plan_.injection->period);
        const OwnCounts first = read_own_counts(plan_.kernel);
        lane.recording = record(plan_.probe, lane.buffer);
        const OwnCounts last = read_own_counts(plan_.kernel);
        if (injector)
            injector->repeat_every(0);
        if (!meet(lane, after_))
            return;

        lane.core = analyse(plan_.probe, lane.recording, plan_.speed.ticks_per_ns);
        lane.core.cpu = lane.cpu;
        lane.core.causes = causes_between(plan_.kernel, first, last);
        add_interrupts(lane.core.causes, lane.cpu, before_, after_);
    } catch (...) {
        lane.failure = std::current_exception();
        barrier_.abandon();
    }

    bool meet(const Lane& lane, InterruptTables& tables)
    {
        return barrier_.pass(&lane == &lanes_.front(), [&] {
            if (plan_.kernel == Kernel::Linux)
                tables = read_interrupt_tables();
        });
    }

    const Plan plan_;
    SpinBarrier barrier_;
    std::vector<Lane> lanes_;
    InterruptTables before_, after_;
};

Run describe(const Request& request, const Speed& speed)
{
    utsname system{};
    uname(&system);
    Run run;
    run.host = system.nodename;
    run.release = system.release;
    run.kernel = running_kernel();
    run.machine = arch::is_emulated()  ? Machine::Emulated
                  : arch::is_virtual() ? Machine::Virtual
                                       : Machine::Physical;
    if (const auto& injection = request.injection)
        run.conditions = fmt::format("injecting {} every {}", format_duration(injection->length / second),
                                     format_duration(injection->period / second));
    run.method = request.method;
    run.duration = std::round(request.duration);
    if (request.method != Method::Detour) {
        const double step = speed.ticks_per_step / speed.ticks_per_ns;
        const double looks_in_a_quantum = request.method == Method::FixedTime ? 100 : 1;
        run.quantum = std::round(request.work ? static_cast<double>(request.work) * step : request.quantum);
        run.work =
            request.work ? request.work : std::llround(std::ceil(run.quantum / looks_in_a_quantum / step));
    }
    run.threshold = std::round(request.threshold > 0 ? request.threshold : std::max(1e3, run.quantum / 20));
    return run;
}

size_t capacity_for(const Run& run, size_t cores)
{
    const double most = std::min(most_samples, std::floor(most_samples_in_all / static_cast<double>(cores)));
    if (run.method == Method::Detour)
        return std::llround(std::clamp(run.duration / second * detours_per_second_kept, 1e3, most));
    if (run.quantum > run.duration)
        throw std::runtime_error("the quantum is longer than the duration");
    const double samples = std::ceil(run.duration / run.quantum);
    if (samples > most)
        throw std::runtime_error(fmt::format("that is {:.0f} samples a core, and the limit is {:.0f}; give a "
                                             "longer quantum or a shorter duration",
                                             samples, most));
    // A core may turn out faster than the one that was calibrated.
    return std::llround(samples * (run.method == Method::FixedWork ? 2 : 1)) + 2;
}

void write_samples(Output& csv, const Run& run, const Lane& lane, double ticks_per_ns)
{
    const std::string start = fmt::format("{},{},{}", name_of(run.kernel), lane.cpu, name_of(run.method));
    const auto ns = [&](uint64_t ticks) { return std::llround(static_cast<double>(ticks) / ticks_per_ns); };
    for (const Sample& sample : lane.recording.samples)
        csv.write(fmt::format("{},{},{},{}\n", start, ns(sample.start), ns(sample.length), sample.work));
}

} // namespace

Run measure(const Request& request, Output* csv)
{
    const Cpus cpus = request.cpus.empty() ? allowed_cpus() : request.cpus;
    check_usable(cpus);
    const Cpus spare = cpus_besides(cpus);
    const Speed speed = calibrate();
    Run run = describe(request, speed);
    Plan plan{run.kernel, speed, {}, capacity_for(run, cpus.size()), request.injection};
    plan.probe = {run.method, plan.ticks(run.duration), plan.ticks(run.quantum), run.work,
                  plan.ticks(run.threshold)};

    std::vector<Lane> lanes;
    {
        const Progress progress("CPU " + format_cpus(cpus), run.duration, spare, request.quiet);
        lanes = Team(plan, cpus).run();
    }
    for (Lane& lane : lanes) {
        if (csv)
            write_samples(*csv, run, lane, speed.ticks_per_ns);
        run.cores.push_back(std::move(lane.core));
    }
    return run;
}

} // namespace nagi::noise
