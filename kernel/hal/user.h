// Access to the running program's memory.
#pragma once

#include <type_traits>

#include "base/result.h"
#include "kernel/hal/paging.h"
#include "machine/user.h"

namespace nagi::arch {

// Some processors ignore a tag in an address. A thread may have asked that its calls do so too.
constexpr UserAddr untagged(UserAddr address);
inline bool accepts_tags();

// For memory that the running thread names in a call.
inline bool is_reachable(UserAddr start, size_t size)
{
    return is_user_range(start, size) || (accepts_tags() && is_user_range(untagged(start), size));
}

// A fault that cannot be resolved makes these return false. `expected` gets what was there, and an exchange
// that succeeds is a full barrier.
inline bool copy_in(void* to, UserAddr from, size_t size);
inline bool copy_out(UserAddr to, const void* from, size_t size);
extern "C" bool compare_exchange_user(UserAddr word, uint32_t* expected, uint32_t value);

// These resolve no fault, so they may be called with a spin lock held.
inline bool try_copy_in(void* to, UserAddr from, size_t size);
inline bool try_copy_out(UserAddr to, const void* from, size_t size);
extern "C" bool try_load_user(UserAddr word, uint32_t* value);

} // namespace nagi::arch

namespace nagi {

// A pointer from a program. It can only be copied through, and that may fault and sleep.
template <class T> class UserPtr {
public:
    using Value = std::remove_const_t<T>;

    UserPtr() = default;
    explicit UserPtr(UserAddr address) : address_(address) {}

    explicit operator bool() const { return raw(address_) != 0; }
    UserAddr address() const { return address_; }
    UserPtr operator+(size_t index) const { return UserPtr(address_ + index * sizeof(T)); }

    Result<Value> read() const
    {
        Value value;
        TRY(read_bytes(&value, sizeof value));
        return value;
    }

    Result<void> read_bytes(void* to, size_t size) const
    {
        return checked(arch::is_reachable(address_, size) && arch::copy_in(to, address_, size));
    }

    Result<void> write(const Value& value) const requires(!std::is_const_v<T>)
    {
        return write_bytes(&value, sizeof value);
    }

    Result<void> write_bytes(const void* from, size_t size) const requires(!std::is_const_v<T>)
    {
        return checked(arch::is_reachable(address_, size) && arch::copy_out(address_, from, size));
    }

    // For an optional result: a null pointer is no error.
    Result<void> write_if_given(const Value& value) const { return *this ? write(value) : Result<void>(); }

private:
    static Result<void> checked(bool copied) { return copied ? Errno::None : Errno::Fault; }

    UserAddr address_{};
};

} // namespace nagi
