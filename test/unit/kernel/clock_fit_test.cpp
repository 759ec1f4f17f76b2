// A card's clock beside Linux's. Under an emulator their counters run alike, so here they do not.
#include "linux-driver/link/clock_fit.h"

#include <cmath>
#include <utility>

#include "test/unit/kernel/seeds.h"

namespace {

constexpr uint64_t microsecond = 1000, millisecond = 1000 * microsecond, second = 1000 * millisecond;
constexpr uint64_t beat = second / 4;

class ClockFitTest : public Seeded {
protected:
    void SetUp() override
    {
        cycles_ = below(uint64_t{1} << 56);
        ns_ = below(uint64_t{1} << 56);
        rate = 0.5L + below(4000) / 1000.0L;
        phase_ = below(1000);
        const long double nominal = rate * (0.95L + below(1000) / 10'000.0L);
        beat_cycles_ = nominal * beat;
        fit.line.scale = std::ldexp(1 / nominal, 32);
        fit.line.doubt = fit.line.scale / 4;
    }

    void boot()
    {
        for (int round = 0; round < 4; round++) {
            pass(10 * millisecond);
            take_reading();
        }
        course.earlier = course.later = nagi_aim(&fit.line, fit.line.point.cycles);
        steer();
    }

    // The rate swings by 3 ppm in 100 s, as when a card warms up.
    void pass(uint64_t span)
    {
        cycles_ += span * rate * (1 + 3e-6L * std::sin(phase_ + ns_ % (1'000'000 * second) * 6.28e-11L));
        ns_ += span;
    }

    void take_reading()
    {
        const uint64_t trip = below(100) < slow_percent ? below(5 * millisecond) : round_trip;
        const uint64_t way_there = below(trip + 1), before = ns_;
        pass(way_there);
        const uint64_t counter = cycles();
        pass(trip - way_there + 1);
        nagi_fit_add(&fit, {counter, before, ns_});
    }

    // Until the new leg starts, a reader may have either course.
    void steer()
    {
        if (nagi_least_cycles(&fit.line, ns_) < course.later.start_cycles)
            return;
        const nagi_clock_course old = course;
        const nagi_clock_leg aim = nagi_aim(&fit.line, nagi_most_cycles(&fit, ns_));
        ASSERT_GE(aim.start_cycles, cycles());
        nagi_add_leg(&course, aim, beat_cycles_);
        most_lead = nagi_most_lead(&fit.line, aim, &course, 2 * beat_cycles_);
        for (const uint64_t at : {cycles(), uint64_t{aim.start_cycles} - 1, uint64_t{aim.start_cycles}})
            ASSERT_EQ(nagi_time_on_course(&course, at), nagi_time_on_course(&old, at));
    }

    template <class Look> void run(uint64_t span, Look look)
    {
        for (const uint64_t end = ns_ + span; ns_ < end && !HasFailure();) {
            for (int part = 0; part < 5; part++) {
                pass(beat / 10 + below(beat / 5));
                const uint64_t time = nagi_time_on_course(&course, cycles());
                ASSERT_GT(time, std::exchange(last_time_, time));
                look(static_cast<int64_t>(time - ns_));
            }
            take_reading();
            steer();
        }
    }

    void run(uint64_t span)
    {
        run(span, [](int64_t) {});
    }

    void expect_bound_for(uint64_t span)
    {
        constexpr int64_t rounding = 5;
        run(span, [&](int64_t lead) {
            ASSERT_GE(lead, -rounding);
            ASSERT_LE(lead, static_cast<int64_t>(most_lead) + rounding);
            ASSERT_LE(nagi_least_cycles(&fit.line, ns_), cycles() + rounding);
            ASSERT_GE(nagi_most_cycles(&fit, ns_), cycles());
        });
    }

    uint64_t cycles() const { return static_cast<uint64_t>(cycles_); }
    void stop_the_counter_for(uint64_t span) { ns_ += span; }
    void stop_linux_for(uint64_t span) { cycles_ += span * rate; }

    long double rate = 0; // Cycles in a nanosecond.
    uint64_t round_trip = 2 * microsecond, slow_percent = 0, most_lead = 0;
    nagi_fit fit{};
    nagi_clock_course course{};

private:
    long double cycles_ = 0, phase_ = 0;
    uint64_t ns_ = 0, beat_cycles_ = 0, last_time_ = 0;
};

TEST_P(ClockFitTest, LeadsByNoMoreThanTheManualSays)
{
    round_trip = microsecond << GetParam();
    boot();
    expect_bound_for(10 * second);
    for (int turn = 0; turn < 100; turn++) {
        expect_bound_for(second);
        ASSERT_LE(most_lead, round_trip * 3 / 2 + 4 * microsecond);
    }
}

TEST_P(ClockFitTest, SlowReadingsDoLittleHarm)
{
    round_trip = 50 * microsecond;
    slow_percent = 30;
    boot();
    expect_bound_for(10 * second);
    for (int turn = 0; turn < 100; turn++) {
        expect_bound_for(second);
        ASSERT_LE(most_lead, 4 * round_trip);
    }
}

TEST_P(ClockFitTest, KeepsItsCourseWithoutReadings)
{
    boot();
    run(10 * second);
    pass(5 * second);
    most_lead += 5 * 5 * microsecond; // 5 ppm
    expect_bound_for(second);
}

TEST_P(ClockFitTest, FollowsALeapInTheRate)
{
    boot();
    run(10 * second);
    rate *= GetParam() % 2 == 0 ? 1.001L : 0.999L;
    run(10 * second);
    expect_bound_for(10 * second);
    EXPECT_LE(most_lead, 10 * microsecond);
}

TEST_P(ClockFitTest, MakesUpForAPauseOfEitherSideWithoutAStep)
{
    boot();
    run(10 * second);
    if (GetParam() % 2 == 0)
        stop_the_counter_for(second);
    else
        stop_linux_for(second);
    run(20 * second);
    expect_bound_for(10 * second);
    EXPECT_LE(most_lead, 10 * microsecond);
}

// The sanitizers judge it, too.
TEST_P(ClockFitTest, ASickCardLeavesALineThatRises)
{
    for (uint64_t time = second; time < 1000 * second; time += beat) {
        if (below(50) == 0)
            fit.count = 0;
        nagi_fit_add(&fit, {~uint64_t{0} >> below(64) ^ below(1000), time, time + below(beat)});
        ASSERT_GT(fit.line.scale, fit.line.doubt);
        nagi_add_leg(&course, nagi_aim(&fit.line, nagi_most_cycles(&fit, time + beat)), beat);
    }
}

RUN_WITH_SEEDS(ClockFitTest);

} // namespace
