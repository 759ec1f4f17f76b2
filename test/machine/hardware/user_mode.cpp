#include "test/machine/hardware/user_mode.h"

#include <asm/unistd.h>

#include <map>

#include "kernel/hal/across.h"
#include "kernel/hal/entry.h"
#include "kernel/hal/user.h"
#include "kernel/mm/address_space.h"

namespace sim {
namespace {

constexpr uint64_t first_code = 0x1000, code_size = 0x100;

std::deque<std::function<void()>> all_code;
std::deque<Fibre> fibres; // By slot.
std::map<const nagi::arch::Context*, nagi::arch::Exception> pending_exceptions;
std::map<const nagi::arch::Context*, Store> pending_stores;

nagi::Task& task() { return *this_core().state->task; }
void run_code() { all_code.at((raw(registers().code) - first_code) / code_size)(); }

// Returns the last fault's signal that had a handler.
int resume_program()
{
    int fault = 0;
    for (this_core().expect_no_spin_lock(); std::exchange(registers().enters_handler, false);) {
        fault = static_cast<int>(registers().given[1]) > 0 ? static_cast<int>(registers().given[0]) : fault;
        run_code();
        registers().number = __NR_rt_sigreturn;
        nagi::entry::system_call(task(), registers());
    }
    return fault;
}

void take_interrupts()
{
    for (step(); this_core().take_interrupt(true);)
        resume_program();
}

std::byte* reach(UserAddr address, Access access)
{
    const auto target = this_core().mmu.translate(address, access, this_core().key_rights);
    if (!target)
        return nullptr;
    check_owner(target->address, target->since, "a program");
    const PhysAddr space = nagi::physical(&static_cast<nagi::MemoryTask&>(task()).space());
    check_privacy(target->address, target->since, space, access == Access::Write);
    return bytes_at(target->address);
}

// For the fault that follows.
void expect_emulation(const Store& store, bool& is_made)
{
    pending_stores[this_core().context] = [&](nagi::ProgramMemory& memory) {
        const nagi::Result<void> outcome = store(memory);
        is_made = static_cast<bool>(outcome);
        return outcome;
    };
}

// It calls one of the two functions, or fails.
bool access_for_kernel(UserAddr address, Access access, AtFault at_fault,
                       const std::function<void(std::byte*)>& use, const Store& across)
{
    if (at_fault == AtFault::Resolve)
        this_core().expect_no_spin_lock();
    step();
    for (bool is_made = false; !is_made;) {
        if (std::byte* const bytes = reach(address, access)) {
            use(bytes);
            break;
        }
        if (at_fault == AtFault::Fail)
            return false;
        expect_emulation(across, is_made);
        if (!nagi::entry::page_fault_in_copy(registers(), address, access))
            return false;
    }
    return true;
}

} // namespace

uint64_t as_code(std::function<void()> function)
{
    all_code.push_back(std::move(function));
    return first_code + (all_code.size() - 1) * code_size;
}

void handle(int signal, std::function<void()> handler, uint64_t flags)
{
    const nagi::SignalAction action{as_code(std::move(handler)), flags};
    const uint64_t address = raw(nagi::align_down(registers().stack - sizeof action, sizeof action));
    touch(address, Access::Write, [&](std::byte* bytes) { std::memcpy(bytes, &action, sizeof action); });
    const UserAddr stack = std::exchange(registers().stack, UserAddr{address});
    if (system_call(__NR_rt_sigaction, {static_cast<uint64_t>(signal), address, 0, sizeof action.mask}) != 0)
        fail("a handler is refused");
    registers().stack = stack;
}

uint64_t as_program(std::function<void()> main)
{
    return as_code([main = std::move(main)] {
        for (const int signal : {SIGSEGV, SIGBUS, SIGILL})
            handle(signal, [] {});
        main();
    });
}

void forget_code() { all_code.clear(); }
nagi::arch::Registers& registers() { return this_core().context->registers(); }

long system_call(unsigned number, const std::array<uint64_t, 6>& arguments)
{
    do {
        take_interrupts();
        registers() = {
            .code = registers().code, .stack = registers().stack, .given = arguments, .number = number};
        nagi::entry::system_call(task(), registers());
        resume_program();
    } while (registers().repeats);
    return registers().returned;
}

int touch(uint64_t address, Access access, const std::function<void(std::byte*)>& use)
{
    for (;;) {
        take_interrupts();
        if (std::byte* const bytes = reach(UserAddr{address}, access)) {
            use(bytes);
            return 0;
        }
        nagi::entry::page_fault(task(), UserAddr{address}, access);
        if (const int signal = resume_program())
            return signal;
    }
}

int touch_across(uint64_t address, const Store& store)
{
    for (bool is_made = false; !is_made;) {
        take_interrupts();
        if (reach(UserAddr{address}, Access::Write))
            fail("a program can write across by itself");
        expect_emulation(store, is_made);
        nagi::entry::page_fault(task(), UserAddr{address}, Access::Write);
        if (const int signal = resume_program())
            return signal;
    }
    return 0;
}

int trap(const nagi::arch::Exception& exception)
{
    pending_exceptions[this_core().context] = exception;
    nagi::entry::exception(task());
    return resume_program();
}

void compute(Time span)
{
    for (take_interrupts(); span > 0; take_interrupts()) {
        const Time start = now(), end = std::min(start + span, this_core().timer);
        if (this_core().pending == 0)
            sleep(end);
        span -= std::min(std::max(std::min(now(), end), start) - start, span);
    }
}

PhysAddr frame_at(uint64_t address)
{
    PhysAddr frame{};
    touch(address, Access::Read, [&](std::byte* bytes) { frame = nagi::physical(bytes); });
    return nagi::align_down(frame);
}

bool copy_for_kernel(void* own, UserAddr user, size_t size, Access access, AtFault at_fault)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = std::min(size - done, page_size - raw(user + done) % page_size);
        std::byte* const ours = static_cast<std::byte*>(own) + done;
        const auto copy = [&](std::byte* theirs) {
            std::memmove(access == Access::Write ? theirs : ours, access == Access::Write ? ours : theirs,
                         part);
        };
        const auto across = [&](nagi::ProgramMemory& memory) {
            return memory.write(user + done, {ours, part}, nagi::ProgramMemory::every_byte);
        };
        if (!access_for_kernel(user + done, access, at_fault, copy, across))
            return false;
    }
    return true;
}

} // namespace sim

namespace nagi::arch {

bool compare_exchange_user(UserAddr word, uint32_t* expected, uint32_t value)
{
    const auto exchange = [&](std::byte* bytes) {
        auto& found = *reinterpret_cast<uint32_t*>(bytes);
        *expected = std::exchange(found, found == *expected ? value : found);
    };
    const auto across = [&](ProgramMemory& memory) -> Result<void> {
        *expected = TRY(memory.operate(
                            word, {NAGI_ATOMIC_COMPARE_EXCHANGE, sizeof value, {value, 0}, {*expected, 0}}))
                        .low;
        return {};
    };
    return sim::access_for_kernel(word, Access::Write, sim::AtFault::Resolve, exchange, across);
}

Result<std::optional<FaultSignal>> emulate_store(Context& context, Registers&, ProgramMemory& memory)
{
    TRY(sim::pending_stores.at(&context)(memory));
    return std::optional<FaultSignal>();
}

void store_across(PhysAddr to, std::span<const std::byte> from)
{
    sim::step();
    std::ranges::copy(from, direct(to));
}

void load_across(PhysAddr from, std::span<std::byte> to)
{
    sim::step();
    std::copy_n(direct(from), to.size(), to.begin());
}

bool try_load_user(UserAddr word, uint32_t* value) { return try_copy_in(value, word, sizeof *value); }

Exception examine_exception(Context& context) { return sim::pending_exceptions.at(&context); }

void Context::prepare_slots(size_t) {}

void Context::create(unsigned slot, std::span<const PhysAddr>, void (*main)())
{
    if (slot >= sim::fibres.size())
        sim::fibres.resize(slot + 1);
    fibre_ = &sim::fibres[slot];
    fibre_->prepare(start);
    main_ = main;
}

void Context::start()
{
    sim::this_core().context->main_();
    sim::resume_program();
    sim::run_code();
    sim::system_call(__NR_exit, {});
}

void Context::inherit(Context& running)
{
    registers_ = running.registers_;
    thread_pointer_ = running.thread_pointer_;
    uses_large_vectors = running.uses_large_vectors;
    key_rights_ = key_rights();
}

void Context::switch_to(Context* from, Context* to, uint64_t&)
{
    sim::step();
    sim::Core& core = sim::this_core();
    core.expect_no_spin_lock();
    if (to && std::exchange(to->is_on_core_, true))
        sim::fail("a thread runs on two cores");
    if (from) {
        from->key_rights_ = core.key_rights;
        from->is_on_core_ = false;
    }
    core.context = to;
    core.key_rights = to ? to->key_rights_ : 0;
    (to ? *to->fibre_ : core.actor->own).resume();
}

} // namespace nagi::arch
