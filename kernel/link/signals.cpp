// The LWK's half of the two protocols for signals that struct nagi_mailbox describes.
#include "kernel/link/linked_task.h"

namespace nagi {

void LinkedTask::set_signal_mask(SignalSet mask)
{
    mask &= blockable_signals;
    const SignalSet changed = std::atomic_ref(mailbox_.signal_mask).exchange(mask) ^ mask;
    if (changed & maybe_pending_in_linux()) [[unlikely]] {
        std::atomic_ref(mailbox_.attention) |= NAGI_MASK_MATTERS;
        request_work();
    }
    if (signals_sent() & ~mask) [[unlikely]]
        request_work();
}

// A real-time signal has a place in a queue, and counts against a limit while it waits there.
bool LinkedTask::try_send_signal(int number)
{
    const SignalSet bit = signal_bit(number);
    const bool is_queued = number >= first_realtime_signal;
    if (is_traced() || (is_queued && ((signal_mask() | maybe_pending_in_linux()) & bit)))
        return false;
    if (std::atomic_ref(mailbox_.signals_sent).fetch_or(bit) & bit)
        return !is_queued;
    if (load_acquire(mailbox_.asked) != load_acquire(mailbox_.answered))
        return !remove_sent_signal(number);
    if (!(signal_mask() & bit))
        poke();
    return true;
}

bool LinkedTask::remove_sent_signal(int number)
{
    const SignalSet bit = signal_bit(number);
    return (std::atomic_ref(mailbox_.signals_sent).fetch_and(~bit) & bit) != 0;
}

} // namespace nagi
