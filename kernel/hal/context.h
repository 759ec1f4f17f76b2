// A thread's state in the processor.
#pragma once

#include <concepts>
#include <span>

#include "base/address.h"
#include "machine/context.h"

namespace nagi::arch {

// A program's registers, as the machine saved them on entry.
static_assert(requires(Registers registers, UserAddr address) {
    {
        Registers::at_entry(address, address)
        } -> std::same_as<Registers>;
    {
        registers.instruction()
        } -> std::same_as<UserAddr>;
    {
        registers.stack_pointer()
        } -> std::same_as<UserAddr>;
    registers.set_instruction(address);
    registers.set_stack_pointer(address);
    {
        registers.can_resume()
        } -> std::same_as<bool>;
    {
        registers.is_stepping()
        } -> std::same_as<bool>;

    // In a system call.
    {
        registers.call_number()
        } -> std::same_as<unsigned>;
    {
        registers.arguments()
        } -> std::same_as<std::array<uint64_t, 6>>;
    {
        registers.result()
        } -> std::same_as<long>;
    registers.set_result(0);
    registers.clear_result(); // To what Linux gives for a call that a tracer skips.
    registers.repeat_call();
    {
        registers.mark_forwarded()
        } -> std::same_as<bool>; // True the first time in each call.
    {
        registers.was_forwarded()
        } -> std::same_as<bool>;
    registers.end_call(); // Only a tracer can tell.
});

// Of the SIGTRAP after a single step over a system call.
static_assert(std::same_as<decltype(code_of_stepped_call), const int>);

// The rest of its state, and its stack in the LWK. Only the core that runs the thread may use that stack.
static_assert(requires(Context context, std::span<const PhysAddr> pages, void (*main)(), uint64_t idle) {
    Context::prepare_slots(1);
    {
        Context::pages_needed()
        } -> std::same_as<size_t>; // At most Context::most_pages.

    // The thread will start in `main`, and enter its program when that returns. The pages must outlive it.
    context.create(0, pages, main);
    context.inherit(context); // From the running thread.
    {
        context.registers()
        } -> std::same_as<Registers&>;
    context.set_thread_pointer(0); // For the next switch to it, and for the driver.

    // A null context is the core's idle loop. Returns when the core, or another, switches back.
    Context::switch_to(&context, nullptr, idle);

    // For the running thread.
    context.start_using_large_vectors();
    context.note_page_fault(UserAddr{}); // For the frame of the signal that it raises.

    // The driver can read and change all of the state only between these two.
    context.set_aside();
    context.take_up();
    {
        context.state()
        } -> std::same_as<const void*>;

    // A tracer's registers wait until the thread takes them, in place of its own.
    {
        context.is_steered()
        } -> std::same_as<bool>;
    context.take_steered_registers();

    // A tracer's breakpoints, and if asked a trap after one instruction, are in force between these two.
    context.start_debugging(true);
    context.stop_debugging();
});

} // namespace nagi::arch
