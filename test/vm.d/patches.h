// Linux patches its own text while it runs. QEMU 7.2 misses a change to code that another CPU is translating
// just then. x86-64's Linux later dies of an INT3 that is not there, and arm64's passes a tracepoint by.
// A patch ends with an interrupt for every CPU. So as a CPU returns from one, it checks what it has
// translated.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

class FreshCode {
public:
    // Only a byte of an instruction is sure to be on its page, unless it is aligned.
    void note(const void* in_host, std::string_view code)
    {
        if (in_host == nullptr)
            return;
        const bool is_word = code.size() == 4 && reinterpret_cast<uintptr_t>(in_host) % 4 == 0;
        Start& start = starts_.emplace_back(Start{in_host, is_word ? 4U : 1U, {}});
        code.copy(start.bytes, start.size);
    }

    // Since it was noted, after the last call. QEMU sees any later change by itself.
    bool has_changed()
    {
        const bool changed = std::ranges::any_of(starts_, [](const Start& start) {
            return std::memcmp(start.in_host, start.bytes, start.size) != 0;
        });
        starts_.clear();
        return changed;
    }

private:
    struct Start {
        const void* in_host;
        unsigned size;
        char bytes[4];
    };
    std::vector<Start> starts_;
};
