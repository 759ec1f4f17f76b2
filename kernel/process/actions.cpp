#include "kernel/process/actions.h"

#include "kernel/frames/frames.h"

namespace nagi {

void SignalActions::Release::operator()(SignalActions* actions) const
{
    if (--actions->holders_ == 0)
        destroy_in_frame(*actions);
}

Result<SignalActions::Held> SignalActions::create() { return Held(TRY(create_in_frame<SignalActions>())); }

SignalActions::Held SignalActions::share()
{
    holders_++;
    return Held(this);
}

Result<SignalActions::Held> SignalActions::copy(bool without_handlers) const
{
    Held twin = TRY(create());
    twin->actions_ = actions_;
    if (without_handlers) {
        for (SignalAction& action : twin->actions_)
            action = {action.has_handler() ? SignalAction::by_default : action.handler};
    }
    return twin;
}

void SignalActions::start_with(SignalSet ignored)
{
    for (; ignored != 0; ignored &= ignored - 1)
        actions_[std::countr_zero(ignored)].handler = SignalAction::ignored;
}

SignalAction SignalActions::of(int number) const
{
    for (;; spin_once()) {
        const uint32_t version = load_acquire(version_);
        const SignalAction action = actions_[number - 1];
        std::atomic_thread_fence(std::memory_order_acquire);
        if (version % 2 == 0 && load_acquire(version_) == version)
            return action;
    }
}

Result<void> SignalActions::change(LinkedTask& self, int number, const SignalAction& wanted)
{
    SignalAction& action = actions_[number - 1];
    const bool is_same_kind =
        action.handler == wanted.handler || (action.has_handler() && wanted.has_handler());
    if (!is_same_kind || wanted.discards(number) ||
        ((action.flags ^ wanted.flags) & SignalAction::flags_for_linux))
        TRY(self.ask(NAGI_SET_ACTION, {static_cast<uint64_t>(number), wanted.handler, wanted.flags}));
    std::atomic_ref(version_).fetch_add(1);
    order_stores();
    action = {wanted.handler, wanted.flags & SignalAction::known_flags, wanted.restorer,
              wanted.mask & blockable_signals};
    store_release(version_, version_ + 1);
    return {};
}

Result<SignalAction> SignalActions::exchange(LinkedTask& self, int number, const SignalAction& wanted)
{
    const auto held = TRY(changes_.lock(self));
    const SignalAction old = actions_[number - 1];
    TRY(change(self, number, wanted));
    return old;
}

Result<SignalAction> SignalActions::use(LinkedTask& self, int number)
{
    const auto is_last = [](const SignalAction& action) {
        return action.has_handler() && (action.flags & SA_RESETHAND);
    };
    if (const SignalAction action = of(number); !is_last(action))
        return action;
    const auto held = TRY(changes_.lock(self));
    const SignalAction action = actions_[number - 1];
    if (is_last(action))
        TRY(change(self, number, {SignalAction::by_default, action.flags, action.restorer, action.mask}));
    return action;
}

} // namespace nagi
