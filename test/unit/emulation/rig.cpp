#include "test/unit/emulation/rig.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <stdexcept>

namespace nagi::arch::rig {
namespace {

constexpr uint64_t gs_base = 0x1040;
constexpr std::array signals{SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
constexpr std::array by_number{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                               REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

struct Start {
    General general;
    uint64_t rip, flags;
    const void* vectors;
    uint64_t components;
};

extern "C" void run_natively(const Start* start);
extern "C" void native_return();

mcontext_t stopped;
std::array<std::byte, sizeof(State::vectors)> stopped_vectors;

size_t image_size()
{
    size_t size = VectorLayout::first_free_offset;
    for (const VectorLayout::Place& place : layout().places)
        size = std::max<size_t>(size, place.offset + place.size);
    return size;
}

void on_signal(int, siginfo_t*, void* context)
{
    mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
    static const size_t size = image_size();
    stopped = machine;
    std::memcpy(stopped_vectors.data(), machine.fpregs, size);
    machine.gregs[REG_RIP] = reinterpret_cast<greg_t>(native_return);
    machine.gregs[REG_EFL] = 0;
}

// The memory in which instructions run. It catches the signals that end them.
class Bench {
public:
    Bench()
    {
        constexpr size_t margin = 1 << 20;
        void* const start = reinterpret_cast<void*>(code_address - margin);
        if (mmap(start, data_address - code_address + 2 * margin, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != start)
            throw std::runtime_error("the rig's addresses are taken");
        mprotect(code, page_size, PROT_READ | PROT_WRITE | PROT_EXEC);
        syscall(SYS_arch_prctl, ARCH_SET_GS, gs_base);
        const stack_t stack{stack_.data(), 0, stack_.size()};
        sigaltstack(&stack, nullptr);
        struct sigaction action {};
        action.sa_sigaction = on_signal;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        for (const int number : signals)
            sigaction(number, &action, nullptr);
    }

    void allow(int rights)
    {
        if (std::exchange(rights_, rights) != rights)
            mprotect(data, data_size, rights);
    }

    void run(const Code& bytes, const State& state) const
    {
        constexpr uint8_t breakpoint = 0xcc;
        std::memset(code, breakpoint, 2 * Instruction::longest);
        std::memcpy(code, bytes.data(), bytes.size());
        const Start start{state.general, state.rip, state.flags, &state.vectors, layout().enabled};
        run_natively(&start);
    }

    void* const code = reinterpret_cast<void*>(code_address);
    void* const data = reinterpret_cast<void*>(data_address);

private:
    std::array<std::byte, 256 << 10> stack_;
    int rights_ = PROT_NONE;
};

Bench& bench()
{
    static Bench only;
    return only;
}

class Vectors final : public VectorUnit {
public:
    explicit Vectors(State& state) : VectorUnit(rig::layout()), state_(state) {}

private:
    std::byte* save(uint64_t) override { return state_.vectors.data(); }
    void load(uint64_t) override {}

    State& state_;
};

class Memory final : public ProgramMemory {
public:
    explicit Memory(State& state) : state_(state) {}

    Result<void> read(UserAddr from, std::span<std::byte> to) override
    {
        std::memcpy(to.data(), TRY(find(from, to.size())), to.size());
        return {};
    }

    Result<void> write(UserAddr to, std::span<const std::byte> from, uint64_t chosen) override
    {
        const auto is_chosen = [&](size_t index) { return chosen >> index % 64 & 1; };
        for (size_t index = 0; index < from.size(); index++) {
            if (is_chosen(index))
                TRY(find(to + index, 1));
        }
        for (size_t index = 0; index < from.size(); index++) {
            if (is_chosen(index))
                *TRY(find(to + index, 1)) = from[index];
        }
        return {};
    }

    Result<nagi_atomic_word> operate(UserAddr word, const AtomicOperation& operation) override
    {
        if (!is_aligned(word, operation.size))
            return Errno::Invalid;
        std::byte* const place = TRY(find(word, operation.size));
        nagi_atomic_word old{}, wanted = operation.operand;
        std::memcpy(&old, place, operation.size);
        const std::array results{old.low + wanted.low, old.low & wanted.low, old.low | wanted.low,
                                 old.low ^ wanted.low};
        if (operation.step < results.size())
            wanted.low = results[operation.step];
        if (operation.step != NAGI_ATOMIC_COMPARE_EXCHANGE ||
            std::memcmp(&old, &operation.expected, operation.size) == 0)
            std::memcpy(place, &wanted, operation.size);
        return old;
    }

private:
    Result<std::byte*> find(UserAddr address, size_t size) const
    {
        const uint64_t offset = raw(address) - data_address;
        return offset < data_size && size <= data_size - offset ? Result(&state_.data[offset]) : Errno::Fault;
    }

    State& state_;
};

void load_vectors(const State& state, uint32_t components)
{
    asm volatile("xrstor64 %0" : : "m"(state.vectors), "a"(components), "d"(0));
}

void save_vectors(State& state, uint32_t components)
{
    asm volatile("xsave64 %0; fninit" : "+m"(state.vectors) : "a"(components), "d"(0));
}

} // namespace

// Without the protection keys and AMX, which the test would have to ask for.
const VectorLayout& layout()
{
    static const VectorLayout found = [] {
        uint32_t enabled;
        asm volatile("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
        return VectorLayout::probe(enabled & 0xe7);
    }();
    return found;
}

uint64_t base_of(Instruction::Segment segment)
{
    const std::array bases{uint64_t{0}, reinterpret_cast<uint64_t>(__builtin_thread_pointer()), gs_base};
    return bases[segment];
}

void settle_vectors(State& state)
{
    constexpr uint32_t first_control = 0x1f80;
    asm volatile("xrstor64 %0; xsave64 %0; fninit; ldmxcsr %3"
                 : "+m"(state.vectors)
                 : "a"(layout().enabled), "d"(0), "m"(first_control)
                 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                   "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

void run_on_processor(const Code& code, State& state)
{
    bench().allow(PROT_READ | PROT_WRITE);
    std::memcpy(bench().data, &state.data, data_size);
    bench().run(code, state);
    std::memcpy(&state.data, bench().data, data_size);
    state.vectors = stopped_vectors;
    std::ranges::transform(by_number, state.general.begin(),
                           [](int number) { return stopped.gregs[number]; });
    constexpr greg_t breakpoint_trap = 3;
    state.rip = stopped.gregs[REG_RIP] - (stopped.gregs[REG_TRAPNO] == breakpoint_trap);
    state.flags = stopped.gregs[REG_EFL];
}

Errno run_in_emulator(const Code& code, State& state)
{
    const auto instruction = Instruction::decode(code);
    if (!instruction)
        return Errno::NotSupported;
    const bool steps = state.flags & trap_flag;
    Processor processor{state.general, state.rip, state.flags, base_of(instruction->segment), steps};
    Vectors vectors(state);
    Memory memory(state);
    constexpr uint32_t x87 = 1;
    load_vectors(state, x87);
    Errno error;
    do {
        error = emulate(*instruction, processor, vectors, memory).error();
    } while (error == Errno::None && !steps && processor.rip == state.rip);
    save_vectors(state, x87);
    state.general = processor.general;
    state.rip = processor.rip;
    state.flags = processor.flags;
    return error;
}

bool writes_data(const Code& code, const State& state)
{
    constexpr greg_t page_fault = 14, by_a_write = 2;
    bench().allow(PROT_READ);
    bench().run(code, state);
    return stopped.gregs[REG_TRAPNO] == page_fault && (stopped.gregs[REG_ERR] & by_a_write) &&
           stopped.gregs[REG_CR2] - data_address < data_size;
}

} // namespace nagi::arch::rig
