#include "kernel/hal/context.h"

#include <cstring>
#include <utility>

#include "arch/arm64/lwk/pointer_keys.h"
#include "arch/arm64/lwk/vectors.h"

extern "C" void switch_stack(uint64_t* save, uint64_t load);
extern "C" const char thread_entry[];

namespace nagi::arch {
namespace {

// What switch_stack pops.
struct SwitchFrame {
    void (*x19)();
    std::array<uint64_t, 10> x20_to_x29;
    const char* return_address;
};

constexpr size_t size_of_vectors(unsigned length)
{
    return align_up(offsetof(nagi_vectors, registers) + vector_state_size(length), alignof(nagi_vectors));
}

static_assert(KernelStack::size % NAGI_VECTOR_PIECE == 0 &&
              sizeof(nagi_vectors) <= NAGI_VECTOR_PIECES * NAGI_VECTOR_PIECE);

} // namespace

size_t Context::pages_needed()
{
    const size_t spare = features.longest_vector != 0 ? size_of_vectors(features.longest_vector) : 0;
    return align_up(KernelStack::size + size_of_vectors(features.longest_vector) + spare) / page_size;
}

nagi_vectors& Context::spare_vectors() const
{
    return *reinterpret_cast<nagi_vectors*>(stack_.top() + size_of_vectors(features.longest_vector));
}

// A thread starts with the shortest vectors, whose state lies in one page. Its shadow has the true length.
void Context::create(unsigned slot, std::span<const PhysAddr> pages, void (*main)())
{
    stack_.create(slot, pages);
    state_.vector_length = std::min<unsigned>(features.longest_vector, short_vector_size);
    std::memset(stack_.alias<std::byte>(stack_.top()), 0, size_of_vectors(state_.vector_length));
    for (size_t piece = 0; piece * NAGI_VECTOR_PIECE < size_of_vectors(features.longest_vector); piece++)
        state_.vectors[piece] =
            raw(physical(stack_.alias<std::byte>(stack_.top() + piece * NAGI_VECTOR_PIECE)));
    stack_pointer_ = stack_.top() - sizeof(Registers) - sizeof(SwitchFrame);
    *stack_.alias<SwitchFrame>(stack_pointer_) = {main, {}, thread_entry};
}

void Context::inherit(Context& running)
{
    registers() = running.registers();
    controls_ = state_.controls = running.controls_;
    stack_.flush();
    save_state();
}

void Context::save_state()
{
    state_.thread_pointer = READ_REGISTER("tpidr_el0");
    state_.vector_length = this_cpu().vector_length;
    save_vectors(saved_vectors());
}

inline void Context::load_state()
{
    WRITE_REGISTER("tpidr_el0", state_.thread_pointer);
    set_vector_length(this_cpu(), state_.vector_length);
    load_vectors(saved_vectors());
}

inline void Context::load_controls()
{
    CpuState& cpu = this_cpu();
    load_pointer_keys(cpu, controls_);
    cpu.accepts_tags = controls_.tagged_addresses != 0;
}

void Context::set_aside()
{
    if (state_.is_aside)
        return;
    save_state();
    store_release(state_.is_aside, 1);
}

void Context::take_up_again()
{
    state_.is_aside = 0;
    if (std::exchange(state_.must_be_loaded, 0))
        load_state();
    if (std::atomic_ref(state_.has_new_controls).exchange(0, std::memory_order_acquire))
        take_controls();
}

void Context::take_controls()
{
    controls_ = state_.controls;
    load_controls();
    registers().pstate = (registers().pstate & ~uint64_t{PSR_SSBS_BIT}) | controls_.bypasses_stores;
    if (CpuState& cpu = this_cpu(); cpu.vector_length != controls_.vector_length) {
        set_vector_length(cpu, controls_.vector_length);
        shorten_vectors();
    }
}

void Context::save()
{
    if (!state_.is_aside)
        save_state();
    if (has_armed_breakpoints_) [[unlikely]]
        disarm_breakpoints();

    // The thread's upkeep of caches must be complete before it goes on elsewhere.
    asm volatile("dsb ish" ::: "memory");
}

void Context::load()
{
    if (CpuState& cpu = this_cpu(); std::exchange(last_cpu_, &cpu) != &cpu)
        stack_.flush();
    load_state();
    load_controls();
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

} // namespace nagi::arch
