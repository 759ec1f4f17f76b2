#pragma once

#include <array>
#include <span>

#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {

// A guard, the stack and the vector state, at the addresses of a thread slot. Only the core that runs the
// thread may use them: another may still translate them to the frames of the slot's last thread.
class KernelStack {
public:
    static constexpr size_t size = 12 << 10;
    static constexpr size_t most_pages = align_up(size + most_vector_bytes) / page_size;

    static void prepare_slots(size_t count);

    KernelStack() = default;
    KernelStack(const KernelStack&) = delete;
    ~KernelStack();
    void create(unsigned slot, std::span<const PhysAddr> pages);

    uint64_t top() const { return top_; }

    // The addresses may have had other frames behind them when this core last used them.
    void flush() const;

    // The same bytes in the direct map, which any core may use.
    template <class T> T* alias(uint64_t address) const
    {
        return direct<T>(pages_[(address - (top_ - size)) / page_size] + address % page_size);
    }

private:
    uint64_t top_ = 0;
    std::array<PhysAddr, most_pages> pages_{};
};

} // namespace nagi::arch
