// Linux's copy of a seccomp filter. The LWK judges the program's calls. This one binds a program that has
// subverted its proxy, or that Linux runs itself, and lets Linux ask a supervisor.
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/bpf.h"
#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

constexpr sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

constexpr sock_filter load(size_t offset)
{
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset));
}
constexpr sock_filter load_mark(long number)
{
    return load(offsetof(seccomp_data, args) + 8 * marked_argument(number) + 4);
}
constexpr sock_filter skip(uint32_t steps) { return BPF_STMT(BPF_JMP | BPF_JA, steps); }

constexpr sock_filter if_equal(uint32_t value, size_t skip_if_so, size_t skip_if_not)
{
    return BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, static_cast<uint8_t>(skip_if_so),
                    static_cast<uint8_t>(skip_if_not));
}

// Allows the proxy's own calls. Any other goes on to the steps that follow, as they would begin.
constexpr auto preamble = [] {
    constexpr size_t count = own_calls.size();
    std::array<sock_filter, count + 10> steps{load(offsetof(seccomp_data, nr)),
                                              if_equal(SYS_mmap, 0, 2),
                                              load_mark(SYS_mmap),
                                              skip(1),
                                              load_mark(SYS_close),
                                              if_equal(own_mark, 0, count + 3),
                                              load(offsetof(seccomp_data, nr))};
    auto* next = &steps[7];
    for (size_t index = 0; index < count; index++)
        *next++ = if_equal(own_calls[index], count - index, 0);
    *next++ = skip(1);
    *next++ = allow;
    *next = BPF_STMT(BPF_LD | BPF_IMM, 0);
    return steps;
}();
static_assert(preamble.size() + longest_filter_in_linux <= BPF_MAXINSNS);

} // namespace

long serve_filter(uint32_t flags, uint64_t address, size_t length)
{
    std::array<sock_filter, BPF_MAXINSNS> steps;
    const std::span own =
        std::span(steps).subspan(preamble.size(), length <= longest_filter_in_linux ? length : 1);
    std::ranges::copy(preamble, steps.begin());
    if (own.size() != length)
        own[0] = allow;
    else if (copy_from_program(own.data(), address, own.size_bytes()) < 0)
        return -EFAULT;

    // Here it would be the proxy's.
    std::ranges::replace_if(own, bpf::reads_instruction_pointer, allow);
    const sock_fprog program{static_cast<uint16_t>(preamble.size() + own.size()), steps.data()};
    return linux_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

} // namespace nagi
