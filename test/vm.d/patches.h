// Linux patches its own text behind an INT3. QEMU 7.2 misses the INT3's removal if another CPU is translating
// it just then, and Linux later dies of a breakpoint that is not there. A patch ends only when every CPU has
// run an IRETQ. So at its next one, a CPU that has translated an INT3 looks whether that is still in memory.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

class Breakpoints {
public:
    static constexpr std::string_view int3 = "\xcc", iretq = "\x48\xcf";

    void note(const void* in_host)
    {
        if (in_host != nullptr)
            translated_.push_back(static_cast<const volatile char*>(in_host));
    }

    // Of those noted since the last call. QEMU sees any later change by itself.
    bool one_has_gone()
    {
        const bool gone = std::ranges::any_of(translated_, [](auto* code) { return *code != int3[0]; });
        translated_.clear();
        return gone;
    }

private:
    std::vector<const volatile char*> translated_;
};
