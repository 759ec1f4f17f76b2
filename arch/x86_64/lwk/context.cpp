#include "kernel/hal/context.h"

#include <cpuid.h>

#include <bit>
#include <utility>

extern "C" void switch_stack(uint64_t* save, uint64_t load);
extern "C" const char thread_entry[];

namespace nagi::arch {
namespace {

constexpr uint32_t feature_disable_msr = 0x1c4;
constexpr size_t legacy_and_header_size = 576;

// An empty header makes XRSTOR reset everything but MXCSR.
struct alignas(64) InitialVectors {
    std::array<uint32_t, 6> x87{0x37f};
    uint32_t mxcsr = 0x1f80;
    std::array<std::byte, legacy_and_header_size - 28> rest{};
};
constexpr InitialVectors initial_vectors;

void load_vectors(const void* area, uint64_t wanted = ~uint64_t{0})
{
    asm volatile("xrstor64 (%0)" : : "r"(area), "a"(wanted), "d"(wanted >> 32) : "memory");
}
void save_vectors(uint64_t area, uint64_t wanted = ~uint64_t{0})
{
    asm volatile("xsave64 (%0)" : : "r"(area), "a"(wanted), "d"(wanted >> 32) : "memory");
}

// They mean nothing to 64-bit code, but one program must not see what another left in them.
void clear_selectors()
{
    uint16_t ds, es, fs, gs;
    asm volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
                 : "=r"(ds), "=r"(es), "=r"(fs), "=r"(gs));
    if ((ds | es | fs | gs) != 0)
        asm volatile("mov %w0, %%ds; mov %w0, %%es; mov %w0, %%fs; swapgs; mov %w0, %%gs; swapgs" : : "r"(0));
}

// What switch_stack pops.
struct SwitchFrame {
    uint64_t r15, r14, r13, r12, rbp;
    void (*rbx)();
    const char* return_address;
};

} // namespace

void trap_tiles()
{
    if (features.vector_state & tile_data)
        write_msr(feature_disable_msr, tile_data);
}

size_t vector_state_size(uint64_t wanted)
{
    size_t size = legacy_and_header_size;
    for (uint64_t rest = wanted & ~uint64_t{3}; rest != 0; rest &= rest - 1) {
        uint32_t length, offset, flags, unused;
        __cpuid_count(0xd, std::countr_zero(rest), length, offset, flags, unused);
        size = std::max<size_t>(size, offset + length);
    }
    return size;
}

size_t Context::pages_needed()
{
    return (KernelStack::size + align_up(features.vector_state_size)) / page_size;
}

void Context::create(unsigned slot, std::span<const PhysAddr> pages, void (*main)())
{
    stack_.create(slot, pages);
    *stack_.alias<InitialVectors>(stack_.top()) = initial_vectors;
    state_.vectors = raw(pages[KernelStack::size / page_size]);
    state_.vector_bytes = std::min<size_t>(features.size_without_tiles, page_size);
    stack_pointer_ = stack_.top() - sizeof(Registers) - sizeof(SwitchFrame);
    *stack_.alias<SwitchFrame>(stack_pointer_) = {0, 0, 0, 0, 0, main, thread_entry};
}

void Context::inherit(Context& running)
{
    registers() = running.registers();
    state_.fs_base = read_thread_pointer();
    state_.gs_base = read_msr(msr::other_gs_base);
    uses_tiles_ = running.uses_tiles_;
    stack_.flush();
    save_vectors(stack_.top(),
                 ~tile_data); // As on Linux, the child has the tiles' shapes but not their data.
}

void Context::start_using_large_vectors()
{
    if (std::exchange(uses_tiles_, true))
        return;
    write_msr(feature_disable_msr, 0);
    load_vectors(&initial_vectors, tile_data);
}

// XSAVEOPT would leave out what is in its initial state.
void Context::set_aside()
{
    if (state_.is_aside)
        return;
    save_vectors(stack_.top(), vector_features());
    state_.fs_base = read_thread_pointer();
    state_.gs_base = read_msr(msr::other_gs_base);
    store_release(state_.is_aside, 1);
}

std::byte* Context::show_vectors(uint64_t components)
{
    save_vectors(stack_.top(), components);
    return reinterpret_cast<std::byte*>(stack_.top());
}

void Context::take_shown_vectors(uint64_t components)
{
    load_vectors(reinterpret_cast<void*>(stack_.top()), components);
}

void Context::take_up_again()
{
    state_.is_aside = 0;
    if (std::exchange(state_.must_be_loaded, 0))
        load_state();
}

void Context::save()
{
    if (!state_.is_aside) {
        if (features.xsaveopt)
            asm volatile("xsaveopt64 (%0)" : : "r"(stack_.top()), "a"(-1), "d"(-1) : "memory");
        else
            save_vectors(stack_.top());
        state_.fs_base = read_thread_pointer();
        state_.gs_base = read_msr(msr::other_gs_base);
    }
    if (uses_tiles_) {
        asm volatile("tilerelease");
        trap_tiles();
    }
    if (has_armed_breakpoints_) [[unlikely]]
        disarm_breakpoints();
}

inline void Context::load_state()
{
    load_vectors(reinterpret_cast<void*>(stack_.top()));
    if (features.base_instructions)
        asm volatile("wrfsbase %0" : : "r"(state_.fs_base));
    else
        write_msr(msr::fs_base, state_.fs_base);
    write_msr(msr::other_gs_base, state_.gs_base);
}

void Context::load()
{
    CpuState& cpu = this_cpu();
    if (std::exchange(last_cpu_, &cpu) != &cpu)
        stack_.flush();
    cpu.kernel_stack = stack_.top();
    __builtin_memcpy(reinterpret_cast<char*>(&cpu.task_state) + offsetof(TaskState, ring_stacks),
                     &cpu.kernel_stack, 8);
    if (uses_tiles_)
        write_msr(feature_disable_msr, 0);
    clear_selectors();
    load_state();
}

void Context::switch_to(Context* from, Context* to, uint64_t& idle_stack_pointer)
{
    if (from)
        from->save();
    if (to)
        to->load();
    switch_stack(from ? &from->stack_pointer_ : &idle_stack_pointer,
                 to ? to->stack_pointer_ : idle_stack_pointer);
}

uint64_t read_thread_pointer()
{
    if (!features.base_instructions)
        return read_msr(msr::fs_base);
    uint64_t base;
    asm volatile("rdfsbase %0" : "=r"(base));
    return base;
}

void reset_vectors() { load_vectors(&initial_vectors, ~key_state); }

} // namespace nagi::arch
