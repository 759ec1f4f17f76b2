// Only a thread's own forwarded calls change its ids, and each answer brings them along.
#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

Result<long> give(Thread& self, uint32_t id) { return self.ids().are_known ? long{id} : forward(self); }

Result<long> give_all(Thread& self, std::span<const uint32_t, 3> ids,
                      const std::array<UserPtr<uint32_t>, 3>& to)
{
    if (!self.ids().are_known)
        return forward(self);
    TRY(to[0].write(ids[0]));
    TRY(to[1].write(ids[1]));
    TRY(to[2].write(ids[2]));
    return 0;
}

} // namespace

Result<long> sys_getuid(Thread& self) { return give(self, self.ids().user[0]); }
Result<long> sys_geteuid(Thread& self) { return give(self, self.ids().user[1]); }
Result<long> sys_getgid(Thread& self) { return give(self, self.ids().group[0]); }
Result<long> sys_getegid(Thread& self) { return give(self, self.ids().group[1]); }

Result<long> sys_getresuid(Thread& self, UserPtr<uint32_t> real, UserPtr<uint32_t> effective,
                           UserPtr<uint32_t> saved)
{
    return give_all(self, self.ids().user, {real, effective, saved});
}

Result<long> sys_getresgid(Thread& self, UserPtr<uint32_t> real, UserPtr<uint32_t> effective,
                           UserPtr<uint32_t> saved)
{
    return give_all(self, self.ids().group, {real, effective, saved});
}

} // namespace nagi
