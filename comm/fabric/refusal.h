// How a call fails. Inside the provider that is an exception, and at its edge a code and a line in the log.
#pragma once

#include <rdma/fi_errno.h>

#include <cstddef>
#include <new>
#include <type_traits>

namespace nagi::fabric {

struct Refusal {
    int code; // Positive
};

[[noreturn, gnu::cold]] void refuse(int code, const char* why);
[[noreturn, gnu::cold]] void refuse_for_llc(int result);

inline void require(bool condition, int code, const char* why)
{
    if (!condition)
        refuse(code, why);
}

inline int checked(int llc_result)
{
    if (llc_result < 0)
        refuse_for_llc(llc_result);
    return llc_result;
}

// The positive code that libfabric has for a failure of LLC's.
int code_of(int llc_result);

// For fi_cq_strerror and fi_eq_strerror.
const char* describe_error(int error, char* text, size_t room);

// Every call from libfabric that can fail runs inside this.
template <class Work> int answer(Work work) noexcept
{
    try {
        if constexpr (std::is_void_v<decltype(work())>) {
            work();
            return 0;
        } else {
            return work();
        }
    } catch (const Refusal& refusal) {
        return -refusal.code;
    } catch (const std::bad_alloc&) {
        return -FI_ENOMEM;
    }
}

// Fits any entry of a table of calls. libfabric calls most of them without looking.
constexpr struct {
    template <class Result, class... Arguments> using Call = Result (*)(Arguments...);
    template <class Result, class... Arguments> constexpr operator Call<Result, Arguments...>() const
    {
        return [](Arguments...) -> Result { return -FI_ENOSYS; };
    }
} absent;

} // namespace nagi::fabric
