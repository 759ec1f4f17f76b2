#include <linux/random.h>

#include "kernel/process/process_core.h"
#include "kernel/syscall/handlers.h"

namespace nagi {

// As on Linux, a signal ends the call after a whole number of pages, and a bad page where that begins.
Result<long> sys_getrandom(Thread& self, UserAddr buffer, size_t size, uint32_t flags)
{
    constexpr size_t most_at_once = align_down(size_t{0x7fff'ffff});
    constexpr uint32_t contrary = GRND_RANDOM | GRND_INSECURE;
    if ((flags & ~(contrary | GRND_NONBLOCK)) || (flags & contrary) == contrary)
        return Errno::Invalid;
    if (load_acquire(boot_record->seed.version) == 0)
        return forward(self);
    size = std::min(size, most_at_once);
    if (!arch::is_reachable(buffer, size))
        return Errno::Fault;

    // The copy may sleep, and another thread then use this core's generator.
    std::array<std::byte, 256> room;
    for (size_t done = 0; done < size;) {
        const size_t to_edge =
            std::min(room.size() - done % room.size(), page_size - raw(buffer + done) % page_size);
        const auto part = std::span(room).first(std::min(size - done, to_edge));
        ProcessCore& core = ProcessCore::current();
        core.random.fill(part, boot_record->seed, core.index());
        const auto copied = UserPtr<std::byte>(buffer + done).write_bytes(part.data(), part.size());
        wipe(part);
        if (!copied)
            return done != 0 ? Result<long>(static_cast<long>(done)) : copied.error();
        done += part.size();
        if (done % page_size == 0 && (!self.between_steps() || self.has_signal_to_fetch())) {
            self.request_work();
            return static_cast<long>(done);
        }
    }
    return static_cast<long>(size);
}

} // namespace nagi
