#pragma once

#include "base/address.h"
#include "base/rights.h"

namespace sim {

enum class AtFault : uint8_t { Resolve, Fail };
bool copy_for_kernel(void* own, nagi::UserAddr user, size_t size, nagi::Access access, AtFault at_fault);

} // namespace sim

namespace nagi::arch {

constexpr UserAddr untagged(UserAddr address) { return address; }
inline bool accepts_tags() { return false; }

inline bool copy_in(void* to, UserAddr from, size_t size)
{
    return sim::copy_for_kernel(to, from, size, Access::Read, sim::AtFault::Resolve);
}

inline bool copy_out(UserAddr to, const void* from, size_t size)
{
    return sim::copy_for_kernel(const_cast<void*>(from), to, size, Access::Write, sim::AtFault::Resolve);
}

inline bool try_copy_in(void* to, UserAddr from, size_t size)
{
    return sim::copy_for_kernel(to, from, size, Access::Read, sim::AtFault::Fail);
}

inline bool try_copy_out(UserAddr to, const void* from, size_t size)
{
    return sim::copy_for_kernel(const_cast<void*>(from), to, size, Access::Write, sim::AtFault::Fail);
}

} // namespace nagi::arch
