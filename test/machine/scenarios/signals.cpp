// Masks that change without a trip, and signals from Linux and from siblings that race with that.
#include "test/machine/programs.h"

namespace sim {
namespace {

using nagi::signal_bit;

// It keeps its argument in one place, since a scenario may change the mask thousands of times.
class Mask {
public:
    void set(SignalSet signals) const
    {
        store(word_, static_cast<long>(signals));
        EQ(call(__NR_rt_sigprocmask, SIG_SETMASK, word_, 0, sizeof signals), 0);
    }

private:
    uint64_t word_ = pushed(SignalSet{});
};

void send_to(int tid, int signal) { EQ(call(__NR_tgkill, call(__NR_getpid), tid, signal), 0); }
uint64_t trips() { return record_of(own_core()).counters.trips; }

void set_disposition(int signal, uint64_t handler)
{
    EQ(call(__NR_rt_sigaction, signal, pushed(nagi::SignalAction{handler}), 0, sizeof(SignalSet)), 0);
}

} // namespace

// Each is sent when the last has been handled, and nothing else would make the thread look.
SCENARIO(no_signal_is_lost, 200)
{
    run([] {
        constexpr int count = 6;
        int sent = 0, handled = 0;
        const uint64_t word = map(page_size);
        handle(SIGUSR1, [&] { handled++; });
        Shadow& shadow = own_shadow();
        const Meanwhile sender([&] {
            if (sent == handled && sent < count) {
                sent++;
                shadow.send(SIGUSR1);
            }
        });
        for (const uint64_t way = below(3); handled < count;) {
            if (way == 0 || one_in(40))
                call(__NR_getppid);
            else if (way == 1)
                call(__NR_futex, word, FUTEX_WAIT_PRIVATE, 0, pushed(timespec{0, 2'000'000}));
            for (const int wanted = one_in(2) ? std::min(handled + 1, count) : 0; handled < wanted;)
                compute(200 * microsecond);
        }
    });
}

SCENARIO(a_handler_interrupts_a_wait_or_restarts_it, 20)
{
    run([] {
        const uint64_t word = map(page_size), left = pushed(timespec{});
        Shadow& shadow = own_shadow();
        bool is_due = true;
        const Meanwhile sender([&] {
            pass_time(20 * millisecond);
            if (std::exchange(is_due, false))
                shadow.send(SIGUSR1);
        });
        handle(SIGUSR1, [&] { is_due = true; });
        EQ(call(__NR_nanosleep, pushed(timespec{100, 0}), left), -EINTR);
        EQ(fetched<timespec>(left).tv_sec, 99);
        EQ(call(__NR_futex, word, FUTEX_WAIT_PRIVATE, 0), -EINTR);
        handle(
            SIGUSR1, [&] { store(word, 1); }, SA_RESTART);
        EQ(call(__NR_futex, word, FUTEX_WAIT_PRIVATE, 0), -EAGAIN);
    });
}

// Whenever it is sent, a handler runs only while the signal is allowed, and before the call that allows it
// ends.
SCENARIO(a_signal_obeys_a_mask_that_keeps_changing, 300)
{
    run([] {
        int sent = 0, handled = 0;
        bool is_blocked = false, is_sending = false;
        const Mask mask;
        handle(SIGUSR1, [&] {
            CHECK(!is_blocked);
            handled++;
        });
        Shadow& shadow = own_shadow();
        const Meanwhile sender([&] {
            if (sent == handled && sent < 6 && !std::exchange(is_sending, true)) {
                shadow.send(SIGUSR1);
                sent++;
                is_sending = false;
            }
        });
        while (handled < 6) {
            mask.set(signal_bit(SIGUSR1));
            is_blocked = true;
            compute(below(microsecond << below(8)));
            is_blocked = false;
            const int due = sent;
            mask.set(0);
            CHECK(handled >= due);
        }
    });
}

SCENARIO(a_fatal_signal_spares_a_thread_that_has_blocked_it, 50)
{
    bool was_spared = false;
    Process& process = launch({}, [&] {
        const Mask mask;
        Shadow& shadow = own_shadow();
        mask.set(signal_bit(SIGTERM));
        on_linux([&] { shadow.send(SIGTERM); });
        compute(below(microsecond << below(10)));
        was_spared = true;
        mask.set(0);
        fail("the thread outlives the signal");
    });
    EQ(await(process), 128 + SIGTERM);
    CHECK(was_spared);
}

// The receiver computes, sleeps, makes calls or blocks the signal, and at last waits for nothing else.
SCENARIO(no_signal_from_a_sibling_is_lost_or_doubled, 300)
{
    run([] {
        constexpr int count = 5;
        const int signal = one_in(2) ? SIGUSR1 : nagi::first_realtime_signal + 4;
        int sent = 0, handled = 0;
        bool is_blocked = false;
        handle(signal, [&] { CHECK(!is_blocked && ++handled <= sent); });
        const Thread receiver = start([&] {
            const Mask mask;
            for (const uint64_t way = below(4); handled < count;) {
                const int seen = handled;
                if (way == 0) {
                    call(__NR_getppid);
                } else if (way == 1) {
                    mask.set(signal_bit(signal));
                    is_blocked = true;
                    compute(below(microsecond << below(6)));
                    is_blocked = false;
                    mask.set(0);
                } else if (way == 2) {
                    mask.set(signal_bit(signal));
                    if (handled == seen)
                        EQ(call(__NR_rt_sigsuspend, pushed(SignalSet{}), sizeof(SignalSet)), -EINTR);
                    mask.set(0);
                } else {
                    compute(100 * microsecond);
                }
            }
        });
        while (sent < count) {
            sent++;
            send_to(receiver.tid, signal);
            while (handled < sent)
                nap(below(microsecond << below(8)) + microsecond);
        }
        join(receiver);
    });
}

SCENARIO(a_sibling_interrupts_a_call_in_linux, 200)
{
    run([] {
        const uint64_t byte = map(page_size);
        handle(SIGUSR1, [&] { linux_kernel.pipe.emplace_back(); });
        const Thread reader = start([&] { EQ(call(__NR_read, 0, byte, 1), 1); });
        compute(below(microsecond << below(10)));
        send_to(reader.tid, SIGUSR1);
        join(reader);
    });
}

SCENARIO(masks_faults_and_signals_to_oneself_take_no_trip, 1)
{
    run([] {
        pin_to(0);
        int handled = 0;
        const int tid = static_cast<int>(call(__NR_gettid));
        const Mask mask;
        handle(SIGUSR1, [&] { handled++; });
        const uint64_t before = trips();
        send_to(tid, SIGUSR1);
        mask.set(nagi::all_signals);
        send_to(tid, SIGUSR1);
        send_to(tid, SIGUSR1);
        EQ(handled, 1);
        mask.set(0);
        EQ(handled, 2);
        EQ(try_load(0), -SIGSEGV);
        EQ(trips(), before);
    });
}

SCENARIO(a_new_action_applies_to_a_signal_that_waits, 1)
{
    run([] {
        const auto raise_blocked = [](uint64_t flags) {
            handle(
                SIGUSR1, [] {}, flags);
            Mask().set(signal_bit(SIGUSR1));
            send_to(static_cast<int>(call(__NR_gettid)), SIGUSR1);
        };
        raise_blocked(0);
        set_disposition(SIGUSR1, nagi::SignalAction::ignored);
        set_disposition(SIGUSR1, nagi::SignalAction::by_default);
        Mask().set(0);
        expect_status(fork([&] {
                          raise_blocked(SA_RESETHAND);
                          Mask().set(0);
                          send_to(static_cast<int>(call(__NR_gettid)), SIGUSR1);
                      }),
                      128 + SIGUSR1);
        EQ(call(__NR_rt_sigaction, SIGKILL, pushed(nagi::SignalAction{}), 0, sizeof(SignalSet)), -EINVAL);
    });
}

} // namespace sim
