// As linux-driver/job/signals.c, with the little of Linux that it stands on.
#include <atomic>
#include <mutex>

#include "base/atomic.h"
#include "test/machine/linux/process.h"

namespace sim {

using nagi::signal_bit;

namespace {

Lock signals_lock;

nagi_signal from_sibling(int signal)
{
    return {{static_cast<uint64_t>(signal), static_cast<uint32_t>(SI_TKILL)}, 0, 0};
}

} // namespace

void Shadow::publish_pending(SignalSet signals)
{
    const SignalSet left = signals & std::exchange(maybe_pending_, signals);
    nagi::store_release(mailbox_->maybe_pending, signals);
    drain_stores();
    mask_ = (nagi::load_acquire(mailbox_->signal_mask) & ~left) | (mask_ & left);
}

void Shadow::send(int signal)
{
    const std::scoped_lock held(signals_lock);
    if (must_leave())
        return;
    publish_pending(nagi::all_signals);
    if (!((mask_ | process.caught | process.ignored) & signal_bit(signal)))
        return process.kill(signal);
    if (signal >= nagi::first_realtime_signal || std::ranges::count(pending_, signal, nagi::number_of) == 0)
        pending_.push_back(from_sibling(signal));
    wake(actor);
}

void Shadow::listen_for_signals()
{
    const std::scoped_lock held(signals_lock);
    SignalSet signals = 0;
    for (const nagi_signal& signal : pending_)
        signals |= signal_bit(nagi::number_of(signal));
    publish_pending(signals);
}

void Shadow::take_over_signals()
{
    {
        const std::scoped_lock held(signals_lock);
        mask_ = nagi::load_acquire(mailbox_->signal_mask);
    }
    for (SignalSet sent = std::atomic_ref(near_->signals_sent).exchange(0); sent != 0; sent &= sent - 1)
        send(std::countr_zero(sent) + 1);
}

std::vector<nagi_signal>::iterator Shadow::next_signal()
{
    return std::ranges::find_if(
        pending_, [&](const nagi_signal& signal) { return !(mask_ & signal_bit(nagi::number_of(signal))); });
}

long Shadow::take_signal()
{
    const auto next = next_signal();
    if (next == pending_.end())
        return 0;
    payload_.signal = *next;
    pending_.erase(next);
    const int signal = nagi::number_of(payload_.signal);
    if (!((process.caught | process.ignored) & signal_bit(signal)))
        process.kill(signal);
    return (process.caught & signal_bit(signal)) != 0;
}

long Shadow::set_action(int signal, uint64_t handler)
{
    const SignalSet bit = signal_bit(signal);
    const bool is_ignored = handler == nagi::SignalAction::ignored;
    process.caught = (process.caught & ~bit) | (handler > nagi::SignalAction::ignored ? bit : 0);
    process.ignored = (process.ignored & ~bit) | (is_ignored ? bit : 0);
    for (Shadow* shadow : process.shadows) {
        std::erase_if(shadow->pending_, [&](const nagi_signal& pending) {
            return is_ignored && nagi::number_of(pending) == signal;
        });
    }
    return 0;
}

} // namespace sim
