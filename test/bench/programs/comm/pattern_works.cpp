#include "test/bench/programs/comm/stamps.h"
#include "test/bench/programs/comm/works.h"

#include <cstdlib>
#include <deque>
#include <random>
#include <unistd.h>

namespace bench {
namespace {

// Open MPI gives a peer its fast path after 16 sends, and UCX takes page faults in the 64 slots of its ring.
constexpr unsigned rehearsals = 80;
constexpr uint64_t computing_ns = 5'000'000;

// It makes no call but the vDSO's. The pauses let a paced guest run its other CPUs.
void compute_for(uint64_t span_ns)
{
    for (const uint64_t deadline = now_ns() + span_ns; now_ns() < deadline; nagi::arch::relax()) {
        for (unsigned step = 0; step < 200; step++)
            asm volatile(".rept 50; nop; .endr" : : : "memory");
    }
}

// This rank's buffers of a pattern, and its part in a round.
class Exchange {
public:
    enum Direction { Outward, BothWays };

    // Rank 0 has a neighbour for each size, which is in words.
    Exchange(const Job& job, std::span<const size_t> sizes, Direction direction) : job_(job)
    {
        for (unsigned index = 0; index < sizes.size(); index++) {
            const unsigned neighbour = 1 + index % (job.meeting.ranks() - 1);
            add(0, neighbour, 2 * index + 1, sizes[index]);
            if (direction == BothWays)
                add(neighbour, 0, 2 * index + 2, sizes[index]);
        }
        if (buffers_.empty())
            return;
        pattern_ = job.library.declare(receives_, sends_);
    }

    // Rank 0 starts last, and is left at work.
    void start()
    {
        round_++;
        for (const Transfer& send : sends_)
            stamp(send.words, first_word(round_, send.tag));
        has_ended_ = !pattern_;
        if (!job_.is_measured() && pattern_)
            pattern_->start();
        job_.meeting.wait();
        if (job_.is_measured()) {
            mark<Mark::Work>();
            pattern_->start();
        }
    }

    // No rank calls the library meanwhile.
    void compute(uint64_t span_ns = computing_ns)
    {
        if (job_.is_measured())
            compute_for(span_ns);
        job_.meeting.wait();
    }

    bool has_arrived() const
    {
        return std::ranges::all_of(receives_, [&](const Transfer& receive) {
            return has_stamp(receive.words, first_word(round_, receive.tag));
        });
    }

    void test()
    {
        if (!has_ended_)
            has_ended_ = pattern_->test();
    }

    // Stands for a wait, without its spinning: rank 0 tests only once the others have done what they can.
    // `between` is the mark for the time between its tests.
    template <Mark between> void finish_in_turns()
    {
        uint64_t patience_ns = 1000;
        do {
            job_.mark<between>();
            job_.meeting.wait();
            if (job_.is_measured()) {
                compute_for(patience_ns); // A thread of the library's may be at work.
                patience_ns = std::min(4 * patience_ns, computing_ns);
            } else {
                for (unsigned attempt = 0; attempt < 16; attempt++)
                    test();
            }
            job_.meeting.wait();
            if (job_.is_measured()) {
                mark<Mark::Work>();
                test();
                mark<between>();
            }
        } while (!job_.meeting.all_agree(has_ended_));
        require_right_data(has_arrived());
    }

    void run_at_once()
    {
        start();
        if (job_.is_measured())
            test();
        finish_in_turns<Mark::Rest>();
    }

    void run_overlapped()
    {
        start();
        job_.mark<Mark::Rest>();
        compute(5 * computing_ns); // The threads of all ranks share two CPUs.
        finish_in_turns<Mark::Rest>();
    }

private:
    void add(unsigned sender, unsigned receiver, unsigned tag, size_t size)
    {
        if (job_.rank == sender)
            sends_.push_back({receiver, tag, buffers_.emplace_back(size)});
        if (job_.rank == receiver)
            receives_.push_back({sender, tag, buffers_.emplace_back(size)});
    }

    const Job& job_;
    std::deque<std::vector<uint64_t>> buffers_;
    std::vector<Transfer> sends_, receives_;
    std::unique_ptr<Pattern> pattern_; // Null in a rank that has no part.
    uint64_t round_ = 0;
    bool has_ended_ = true;
};

// The faces, edges and corners of a cube of doubles.
Exchange halo_of(const Job& job, unsigned neighbours)
{
    constexpr size_t side = 32;
    std::vector<size_t> sizes(6, side * side);
    sizes.insert(sizes.end(), 12, side);
    sizes.insert(sizes.end(), 8, 1);
    return {job, std::span(sizes).first(neighbours), Exchange::BothWays};
}

double sum(std::span<const uint64_t> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// What the library has counted since `before`.
Traffic traffic_since(const Job& job, const Traffic& before)
{
    Traffic traffic = job.library.traffic().value_or(before);
    traffic.rendezvous -= before.rendezvous;
    traffic.caller_bytes -= before.caller_bytes;
    std::ranges::transform(traffic.engine_bytes, before.engine_bytes, traffic.engine_bytes.begin(),
                           std::minus());
    return traffic;
}

void report_share_of_engines(const Job& job, const Traffic& traffic)
{
    const double moved = sum(traffic.engine_bytes);
    job.report("by_engines", 100 * moved / std::max(1.0, moved + static_cast<double>(traffic.caller_bytes)));
}

// A real wait leaves LLC's utility thread nothing to do, but here it could act between the tests. Its naps
// grow with the time for which it has found no work, up to LLC_NAP.
void let_utility_threads_doze(const Job& job)
{
    if (getenv("LLC_NAP"))
        usleep(800'000);
    job.meeting.wait();
}

void count_halo(const Job& job, unsigned neighbours, bool overlaps)
{
    const auto run_round = overlaps ? &Exchange::run_overlapped : &Exchange::run_at_once;
    Exchange halo = halo_of(job, neighbours);
    halo.run_at_once();
    const std::optional<Traffic> after_first = job.library.traffic();
    for (unsigned round = 1; round < rehearsals; round++)
        halo.run_at_once();
    for (unsigned round = 0; round < 5; round++)
        (halo.*run_round)();

    const std::optional<Traffic> before = job.library.traffic();
    std::vector<Window> windows(9);
    for (Window& window : windows) {
        if (!overlaps)
            let_utility_threads_doze(job);
        job.begin(window, Window::Measurement);
        (halo.*run_round)();
        job.end(window);
    }
    job.mark<Mark::Work>();
    job.report(windows, 1);
    if (after_first && before) {
        job.report("rendezvous", static_cast<double>(traffic_since(job, *after_first).rendezvous));
        report_share_of_engines(job, traffic_since(job, *before));
    }
}

// One message of 256 KiB to 1 MiB, and 2 to 25 whose sizes are spread over the powers of two below.
std::vector<size_t> uneven_sizes(std::mt19937& random)
{
    const auto about = [&](size_t words) { return words + random() % words; };
    std::vector<size_t> sizes(3 + random() % 24);
    std::ranges::generate(sizes, [&] { return about(size_t{1} << random() % 15); });
    sizes[random() % sizes.size()] = about(size_t{1} << (15 + random() % 2));
    return sizes;
}

} // namespace

void overlapped_halo(const Job& job, unsigned neighbours) { count_halo(job, neighbours, true); }

void halo_at_once(const Job& job, unsigned neighbours) { count_halo(job, neighbours, false); }

void start_compute_wait(const Job& job, Watched watched)
{
    Exchange halo = halo_of(job, 26);
    for (unsigned round = 0; round < rehearsals; round++)
        halo.run_at_once();

    std::vector<Window> windows(30);
    unsigned timely_rounds = 0;
    const auto run_round = [&](Window& window, Window::Kind kind) {
        if (watched == Watched::WholeRound)
            job.begin(window, kind);
        halo.start();
        if (watched == Watched::Computing)
            job.begin(window, kind);
        halo.compute();
        const bool is_timely = job.meeting.all_agree(halo.has_arrived());
        if (watched == Watched::Computing)
            job.end(window);
        halo.finish_in_turns<Mark::Work>();
        if (watched == Watched::WholeRound)
            job.end(window);
        return is_timely;
    };
    run_round(windows.front(), Window::Rehearsal);
    for (Window& window : windows)
        timely_rounds += run_round(window, Window::Measurement);
    job.report(windows, 1);
    job.report("timely", 100.0 * timely_rounds / static_cast<double>(windows.size()));
}

void uneven_messages(const Job& job)
{
    constexpr unsigned patterns = 10, rounds = 2;
    constexpr uint64_t longest_round_ns = 60'000'000'000;
    std::mt19937 random;
    for (unsigned pattern = 0; pattern < patterns; pattern++) {
        Exchange exchange(job, uneven_sizes(random), Exchange::Outward);
        exchange.run_at_once();
        for (unsigned round = 0; round < rounds; round++) {
            const std::optional<Traffic> before = job.library.traffic();
            if (!before)
                errx(2, "this library has no engines");
            exchange.start();
            for (const uint64_t deadline = now_ns() + longest_round_ns;
                 !job.meeting.all_agree(exchange.has_arrived()); exchange.compute()) {
                if (now_ns() > deadline)
                    errx(1, "the engines have not moved the data");
            }
            exchange.finish_in_turns<Mark::Work>();

            const Traffic traffic = traffic_since(job, *before);
            const std::span loads = traffic.engine_bytes;
            const double even_load = std::max(1.0, sum(loads)) / static_cast<double>(loads.size());
            job.report("busiest", static_cast<double>(std::ranges::max(loads)) / even_load);
            report_share_of_engines(job, traffic);
        }
    }
}

} // namespace bench
