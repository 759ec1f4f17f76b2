// What the LWK does for perf events. Each scenario plays the driver's part in them.
#include "arch/x86_64/lwk/counter_unit.h"
#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr uint64_t in_programs = 1 << 16, cache_misses = 0x412e;
constexpr int64_t far_from_overflow = -(int64_t{1} << 46);
constexpr nagi_meter nothing_due{never, never, never, never, 0, 0, {}};

// From now on `plan` sets the caller's meter before each answer. It gets the request.
void meter_with(const std::function<void(nagi_mailbox&, const nagi_request&)>& plan)
{
    own_shadow().before_answer = [plan, is_first = true](nagi_mailbox& mailbox,
                                                         const nagi_request& request) mutable {
        if (std::exchange(is_first, false))
            mailbox.meter = nothing_due;
        mailbox.is_metered = 1;
        plan(mailbox, request);
    };
    call(__NR_getppid);
}

void stop_metering()
{
    own_shadow().before_answer = [](nagi_mailbox& mailbox, const nagi_request&) { mailbox.is_metered = 0; };
    call(__NR_getppid);
}

// The counter that Linux might choose for instructions.
uint32_t choose_counter()
{
    return counter_model == CounterModel::Skylake && one_in(2) ? Counters::fixed : below(2);
}

int64_t read_counter(uint32_t index)
{
    const auto value = this_core().counters.read_as_program(index);
    CHECK(value);
    return static_cast<int64_t>(value.value_or(0) << 16) >> 16;
}

void choose_counter_model()
{
    counter_model = static_cast<CounterModel>(below(4));
    for (Core& core : cores)
        core.counters = {};
}

void expect_blank_counters()
{
    spin_until(
        [] { return std::ranges::all_of(cores, [](Core& core) { return core.counters.is_blank(); }); });
}

SCENARIO(a_thread_keeps_its_counters_through_switches, 30)
{
    choose_counter_model();
    run([] {
        in_threads(5, [](unsigned thread) {
            const uint32_t index = choose_counter();
            const bool is_metered = thread != 0;
            unsigned answers = 0;
            if (is_metered) {
                meter_with([&](nagi_mailbox& mailbox, const nagi_request& request) {
                    if (request.operation == NAGI_SAMPLE)
                        fail("a thread that only counts comes for a sample");
                    if (answers++ != 0)
                        return;
                    mailbox.meter.counters[0] = {index, 0, Counters::instructions | in_programs, 0,
                                                 far_from_overflow};
                    mailbox.meter.counters[1] = {2, 0, Counters::floating_point | in_programs, 0,
                                                 far_from_overflow};
                    mailbox.meter.counter_count = 2;
                    mailbox.meter.program_may_read = 1;
                });
            }
            for (int64_t round = 1; round <= 20; round++) {
                cause(Counters::instructions, 1000 + thread);
                cause(Counters::floating_point, uint64_t{1} << 33);
                compute(below(2 * millisecond));
                if (one_in(3))
                    nap(below(millisecond));
                if (one_in(3))
                    call(__NR_getppid);
                if (!is_metered) {
                    CHECK(this_core().counters.is_blank());
                    continue;
                }
                EQ(read_counter(index) - far_from_overflow, round * (1000 + thread));
                EQ(read_counter(2) - far_from_overflow, round << 33);
            }
            stop_metering();
        });
    });
    expect_blank_counters();
}

SCENARIO(a_counter_that_overflows_brings_a_sample_at_once, 30)
{
    choose_counter_model();
    constexpr int64_t period = 1000;
    run([] {
        const uint32_t index = choose_counter();
        int64_t sampled = 0, caused = 0;
        meter_with([&](nagi_mailbox& mailbox, const nagi_request& request) {
            nagi_counter& counter = mailbox.meter.counters[0];
            if (request.operation == NAGI_SAMPLE)
                sampled += period + counter.value;
            if (request.operation == NAGI_SAMPLE || std::exchange(mailbox.meter.counter_count, 1) == 0)
                counter = {index, 0, Counters::instructions | in_programs, 0, -period};
        });
        for (int round = 0; round < 50; round++) {
            const auto times = static_cast<int64_t>(below(period));
            caused += times;
            cause(Counters::instructions, times);
            cause(cache_misses, times);
            CHECK(caused - sampled < period);
            CHECK(caused >= sampled);
            CHECK(!this_core().counters.read_as_program(index));
        }
        stop_metering();
    });
    expect_blank_counters();
}

SCENARIO(a_killed_thread_leaves_no_counter_and_no_right, 20)
{
    choose_counter_model();
    bool is_counting = false;
    Process& process = launch({}, [&] {
        meter_with([](nagi_mailbox& mailbox, const nagi_request&) {
            constexpr uint32_t missing_counter = 7;
            const uint32_t offcore = counter_model == CounterModel::Skylake ? 0x1a6 : 0;
            mailbox.meter.counters[0] = {0, offcore, cache_misses | in_programs, 0x10001, far_from_overflow};
            mailbox.meter.counters[1] = {missing_counter, 0, cache_misses | in_programs, 0,
                                         far_from_overflow};
            mailbox.meter.counter_count = 2;
            mailbox.meter.program_may_read = 1;
        });
        for (;; compute(100 * microsecond)) {
            cause(cache_misses, 5);
            is_counting = true;
        }
    });
    spin_until([&] { return is_counting; });
    process.kill(SIGKILL);
    EQ(await(process), 128 + SIGKILL);
    expect_blank_counters();
}

SCENARIO(what_linux_left_in_the_counters_is_wiped, 8)
{
    choose_counter_model();
    const auto layout = nagi::arch::CounterLayout::find(Counters::cpuid);
    Counters counters;
    for (unsigned index = 0; index < layout.general; index++) {
        counters.write(layout.first_select + index * layout.stride, cache_misses);
        counters.write(layout.first_value + index * layout.stride, 77);
    }
    CHECK(!counters.is_blank());
    nagi::arch::CounterUnit<Counters&>(layout, counters).wipe();
    CHECK(counters.is_blank());
}

SCENARIO(samples_follow_the_time_that_a_thread_runs, 20)
{
    constexpr Time period = millisecond;
    run([] {
        in_threads(5, [](unsigned) {
            uint64_t in_program = 0;
            meter_with([&](nagi_mailbox& mailbox, const nagi_request& request) {
                if (request.operation == NAGI_SAMPLE) {
                    CHECK(mailbox.run_cycles >= mailbox.meter.due_cycles);
                    in_program += request.args[0];
                }
                if (request.operation == NAGI_SAMPLE || mailbox.meter.due_cycles == never)
                    mailbox.meter.due_cycles = mailbox.run_cycles + period;
            });
            for (int round = 0; round < 4; round++) {
                compute(5 * period);
                nap(10 * period);
            }
            stop_metering();
            CHECK(in_program >= 5);
        });
    });
}

SCENARIO(samples_follow_faults_switches_and_moves, 20)
{
    run([] {
        pin_to(0);
        const uint64_t pages = map(4 * page_size, anonymous | MAP_NORESERVE | MAP_STACK);
        std::vector<nagi_request> samples;
        __u64 nagi_meter::*due = nullptr;
        meter_with([&](nagi_mailbox& mailbox, const nagi_request& request) {
            if (request.operation == NAGI_SAMPLE)
                samples.push_back(request);
            mailbox.meter = nothing_due;
            if (const auto wanted = std::exchange(due, nullptr)) {
                mailbox.meter.*wanted =
                    1 + (wanted == &nagi_meter::due_faults     ? mailbox.faults
                         : wanted == &nagi_meter::due_switches ? mailbox.sleeps + mailbox.preemptions
                                                               : mailbox.migrations);
            }
        });
        const auto expect_one_sample = [&](__u64 nagi_meter::*wanted, const Body& act) {
            samples.clear();
            due = wanted;
            call(__NR_getppid);
            EQ(samples.size(), 0);
            act();
            EQ(samples.size(), 1);
        };
        expect_one_sample(&nagi_meter::due_faults, [&] { store(pages + 8, 1); });
        EQ(samples[0].args[1], pages + 8);
        expect_one_sample(&nagi_meter::due_switches, [] { nap(20 * millisecond); });
        EQ(samples[0].args[0], false);
        expect_one_sample(&nagi_meter::due_migrations, [] { pin_to(1); });
        stop_metering();
    });
}

} // namespace
} // namespace sim
