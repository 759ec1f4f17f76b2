// The time of day. A card tells it from its own clocks, as its vDSO does.
#include "base/card_clock.h"
#include "kernel/process/wait.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

Result<long> tell_time(Thread& self, clockid_t id, UserPtr<timespec> to)
{
    if (!is_on_card() || !card_clock::has(id))
        return forward(self);
    const Nanoseconds time = clock::now(id) + offset_in_namespace(self, id);
    TRY(to.write({time / second, time % second}));
    return 0;
}

Result<long> sys_gettimeofday(Thread& self, UserPtr<timeval> to, UserPtr<struct timezone> zone)
{
    if (!is_on_card())
        return forward(self);
    const Nanoseconds time = clock::now(CLOCK_REALTIME);
    TRY(to.write_if_given({time / second, time % second / microsecond}));
    TRY(zone.write_if_given({boot_record->card_clock.minutes_west, boot_record->card_clock.daylight_saving}));
    return 0;
}

Result<long> sys_time(Thread& self, UserPtr<time_t> to)
{
    if (!is_on_card())
        return forward(self);
    const time_t time = clock::now(CLOCK_REALTIME) / second;
    TRY(to.write_if_given(time));
    return time;
}

} // namespace nagi
