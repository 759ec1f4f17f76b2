#include "test/bench/programs/comm/stamps.h"
#include "test/bench/programs/comm/works.h"

#include <fstream>
#include <malloc.h>
#include <unistd.h>

namespace bench {
namespace {

constexpr unsigned samples = 9;

unsigned partner_in(const Job& job)
{
    if (job.meeting.ranks() != 2)
        errx(2, "this work needs two ranks");
    return 1 - job.rank;
}

// Rank 0 sends `out`, and gets it back in `in`.
void bounce(const Job& job, Words out, Words in)
{
    const unsigned partner = partner_in(job);
    if (job.is_measured())
        job.library.send(partner, out);
    job.library.receive(partner, in);
    if (!job.is_measured())
        job.library.send(partner, in);
}

// Rank 0 receives a word that has already been sent, and sends it back. Only those two calls count.
void echo(const Job& job, uint64_t expected)
{
    Library& library = job.library;
    uint64_t word = 0;
    if (job.is_measured()) {
        job.meeting.wait();
        mark<Mark::Work>();
        library.receive(1, {&word, 1});
        library.send(1, {&word, 1});
        mark<Mark::Rest>();
        job.meeting.wait();
    } else {
        library.send(0, {&expected, 1});
        job.meeting.wait();
        job.meeting.wait();
        library.receive(0, {&word, 1});
    }
    require_right_data(word == expected);
}

double heap_bytes()
{
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

double resident_bytes()
{
    double pages = 0, resident_pages = 0;
    require(!!(std::ifstream("/proc/self/statm") >> pages >> resident_pages), "/proc/self/statm");
    return resident_pages * getpagesize();
}

} // namespace

void small_message(const Job& job)
{
    // The rehearsals go round every library's ring of messages, so that all its pages are present.
    constexpr unsigned count = 100, rehearsals = 50;
    uint64_t word = 0;
    bounce(job, {&word, 1}, {&word, 1}); // Connecting may need both sides at once.

    std::vector<Window> windows(rehearsals + samples);
    for (unsigned sample = 0; sample < windows.size(); sample++) {
        job.mark<Mark::Rest>();
        job.begin(windows[sample], sample < rehearsals ? Window::Rehearsal : Window::Measurement);
        for (unsigned step = 0; step < count; step++)
            echo(job, ++word);
        job.end(windows[sample]);
    }
    job.mark<Mark::Work>();
    job.report(std::span(windows).last(samples), count);
}

void large_message(const Job& job)
{
    constexpr size_t size = (1 << 20) / sizeof(uint64_t), page = 4096 / sizeof(uint64_t);
    constexpr unsigned round_trips = 20;
    std::vector<uint64_t> out(size), room(size + samples * page * 2);
    std::vector<Window> windows(samples);
    uint64_t round = 0;
    for (unsigned sample = 0; sample < samples; sample++) {
        // At some distances from each other, two buffers collide in QEMU's TLB.
        const Words in = Words(room).subspan(sample * page * (1 + job.rank), size);
        stamp(out, first_word(++round, 0));
        bounce(job, out, in);

        job.begin(windows[sample], Window::Measurement);
        for (unsigned trip = 0; trip < round_trips; trip++) {
            out.front() = out.back() = ++round;
            bounce(job, out, in);
            require_right_data(in.front() == round && in.back() == round);
        }
        job.end(windows[sample]);
        require_right_data(std::ranges::equal(in, out));
    }
    job.report(windows, 2 * round_trips);
}

void idle_peers(const Job& job)
{
    constexpr unsigned count = 10'000;
    if (!job.is_measured())
        return;
    resident_bytes(); // Its own code is then resident.
    const double resident = resident_bytes(), heap = heap_bytes();
    for (unsigned peer = 0; peer < count; peer++) {
        if (!job.library.add_idle_peer())
            errx(2, "this library cannot add peers");
    }
    job.report("heap", (heap_bytes() - heap) / count);
    job.report("resident", (resident_bytes() - resident) / count);
}

} // namespace bench
