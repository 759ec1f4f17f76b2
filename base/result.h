#pragma once

#include <cerrno>
#include <utility>

namespace nagi {

// Other values pass through from Linux.
enum class Errno : int {
    None = 0,
    NotPermitted = EPERM,
    NoEntry = ENOENT,
    NoProcess = ESRCH,
    Interrupted = EINTR,
    Io = EIO,
    NoSuchThing = ENXIO,
    TooBig = E2BIG,
    Again = EAGAIN,
    NoMemory = ENOMEM,
    Denied = EACCES,
    Fault = EFAULT,
    Busy = EBUSY,
    Exists = EEXIST,
    NoDevice = ENODEV,
    Invalid = EINVAL,
    NoSpace = ENOSPC,
    NoSys = ENOSYS,
    NotSupported = EOPNOTSUPP,
    TimedOut = ETIMEDOUT,
    Remote = EREMOTE, // The memory is Linux's.
    BadMemory = EHWPOISON,
    KeyDenied = EKEYREJECTED,
    Watched = ENOLINK, // The access must wait for a userfaultfd.
    Across = EXDEV,    // A card may write there, but only through the LWK.

    // No program sees these.
    Restart = 512,        // Run the signal handler, then make the call again.
    Killed = 513,         // The thread must unwind and end.
    RestartIfAsked = 514, // As Restart, or Interrupted if a handler without SA_RESTART is to run.
};

template <class T> class [[nodiscard]] Result {
public:
    Result(T value) : value_(std::move(value)) {}
    Result(Errno error) : error_(error) {}

    explicit operator bool() const { return error_ == Errno::None; }
    Errno error() const { return error_; }
    T take() { return std::move(value_); }

private:
    T value_{};
    Errno error_ = Errno::None;
};

template <> class [[nodiscard]] Result<void> {
public:
    Result() = default;
    Result(Errno error) : error_(error) {}

    explicit operator bool() const { return error_ == Errno::None; }
    Errno error() const { return error_; }
    void take() {}

private:
    Errno error_ = Errno::None;
};

inline Result<long> from_linux(long result)
{
    constexpr long max_errno = 4095;
    if (result < 0 && result >= -max_errno)
        return static_cast<Errno>(-result);
    return result;
}

inline long to_linux(Errno error) { return -static_cast<long>(error); }
inline long to_linux(Result<long> result) { return result ? result.take() : to_linux(result.error()); }

} // namespace nagi

#define TRY(...)                                                                                             \
    ({                                                                                                       \
        auto tried_ = (__VA_ARGS__);                                                                         \
        if (!tried_) [[unlikely]]                                                                            \
            return tried_.error();                                                                           \
        tried_.take();                                                                                       \
    })
