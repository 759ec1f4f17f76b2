#pragma once

#include <csignal>

#include "base/address.h"
#include "base/result.h"

namespace nagi {

// A stack_t with its padding named, so that nothing of the LWK's reaches a program through it.
struct StackDescription {
    UserAddr start;
    int flags;
    int padding;
    size_t size;
};

// A thread's alternate stack for signal handlers, with the rules of sigaltstack(2).
class SignalStack {
public:
    UserAddr top() const { return range_.end; }
    bool holds(UserAddr pointer) const
    {
        return pointer > range_.start && pointer - range_.start <= range_.size();
    }
    bool is_in_use(UserAddr pointer) const { return !disarms_itself() && holds(pointer); }
    bool can_enter(UserAddr pointer) const { return is_set() && !is_in_use(pointer); }

    StackDescription as_set() const { return describe(flags_); }
    StackDescription as_seen_from(UserAddr pointer) const
    {
        return describe((!is_set()            ? SS_DISABLE
                         : is_in_use(pointer) ? SS_ONSTACK
                                              : 0) |
                        (flags_ & auto_disarm));
    }

    Result<void> set(const StackDescription& wanted, UserAddr pointer, size_t smallest)
    {
        const int mode = wanted.flags & ~auto_disarm;
        if (is_in_use(pointer))
            return Errno::NotPermitted;
        if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
            return Errno::Invalid;
        if (mode != SS_DISABLE && wanted.size < smallest)
            return Errno::NoMemory;
        range_ = mode == SS_DISABLE ? Range{} : Range::at(wanted.start, wanted.size);
        flags_ = wanted.flags;
        return {};
    }

    void handler_entered()
    {
        if (disarms_itself())
            *this = {};
    }

private:
    static constexpr int auto_disarm = 1U << 31;

    bool is_set() const { return range_.start != range_.end; }
    bool disarms_itself() const { return (flags_ & auto_disarm) != 0; }

    StackDescription describe(int flags) const { return {range_.start, flags, 0, range_.size()}; }

    Range range_;
    int flags_ = SS_DISABLE;
};

} // namespace nagi
