// The proxy has no C library, for signals 32 and 33, the robust list and the thread pointer are the
// program's. It may use the C library's types and constants, and the memcpy family.
#pragma once

#include <sys/syscall.h>

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "arch/this/proxy/system_call.h"
#include "base/own_calls.h"

namespace nagi {

// One register's worth of an argument.
struct Word {
    long value = 0;
    Word() = default;
    Word(std::nullptr_t) {}
    template <class T> Word(T* pointer) : value(reinterpret_cast<long>(pointer)) {}
    template <class T> Word(T number) : value(static_cast<long>(number)) {}
};

// These return what Linux returns: a failure is minus the errno. The first is for a number that the LWK
// gives.
inline long marked_call(long number, std::array<uint64_t, 6> arguments)
{
    put_own_mark(number, arguments);
    const auto [a, b, c, d, e, f] = std::bit_cast<std::array<long, 6>>(arguments);
    return arch::system_call(number, a, b, c, d, e, f);
}

inline long linux_call(OwnCall number, Word a = {}, Word b = {}, Word c = {}, Word d = {}, Word e = {},
                       Word f = {})
{
    return marked_call(number, std::bit_cast<std::array<uint64_t, 6>>(
                                   std::array{a.value, b.value, c.value, d.value, e.value, f.value}));
}

inline void close_plainly(int descriptor) { linux_call(SYS_close, descriptor); }

// Owns a descriptor, or holds the error that came in its place.
template <void (*close)(int)> class BasicDescriptor {
public:
    BasicDescriptor() = default;
    explicit BasicDescriptor(long result) : value_(static_cast<int>(result)) {}
    BasicDescriptor(BasicDescriptor&& other) noexcept : value_(other.release()) {}
    BasicDescriptor& operator=(BasicDescriptor&& other) noexcept
    {
        std::swap(value_, other.value_);
        return *this;
    }
    ~BasicDescriptor()
    {
        if (value_ >= 0)
            close(value_);
    }

    explicit operator bool() const { return value_ >= 0; }
    int get() const { return value_; }
    int release() { return std::exchange(value_, -EBADF); }

private:
    int value_ = -EBADF;
};
using Descriptor = BasicDescriptor<close_plainly>;

} // namespace nagi
