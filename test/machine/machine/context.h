// A program here is a function of the host's. Its "instruction" is the number that sim::as_code() gave it.
#pragma once

#include <array>
#include <cerrno>
#include <csignal>
#include <optional>
#include <span>
#include <utility>

#include "base/address.h"
#include "test/machine/hardware/scheduler.h"

namespace nagi::arch {

constexpr uint32_t audit_architecture = 0x5153;
constexpr int code_of_stepped_call = TRAP_BRKPT;

struct Registers {
    static Registers at_entry(UserAddr entry, UserAddr stack) { return {.code = entry, .stack = stack}; }

    UserAddr instruction() const { return code; }
    void set_instruction(UserAddr instruction) { code = instruction; }
    UserAddr stack_pointer() const { return stack; }
    void set_stack_pointer(UserAddr pointer) { stack = pointer; }
    bool can_resume() const { return raw(code) >> 47 == 0; }
    bool is_stepping() const { return false; }

    unsigned call_number() const { return number; }
    std::array<uint64_t, 6> arguments() const { return given; }
    long result() const { return returned; }
    void set_result(long result) { returned = result; }
    void clear_result() { returned = -ENOSYS; }
    void repeat_call() { repeats = true; }
    bool mark_forwarded() { return !std::exchange(is_forwarded, true); }
    bool was_forwarded() const { return is_forwarded; }
    void end_call() {}

    UserAddr code{}, stack{};
    std::array<uint64_t, 6> given{};
    long returned = 0;
    unsigned number = 0;
    bool repeats = false, is_forwarded = false;
    bool enters_handler = false; // `given` then has the signal, its code and its address.
};

class Context {
public:
    static constexpr size_t most_pages = 2;

    static void prepare_slots(size_t count);
    static size_t pages_needed() { return most_pages; }
    void create(unsigned slot, std::span<const PhysAddr> pages, void (*main)());
    void inherit(Context& running);
    static void switch_to(Context* from, Context* to, uint64_t& idle_stack_pointer);

    Registers& registers() { return registers_; }
    void set_thread_pointer(uint64_t pointer) { thread_pointer_ = pointer; }
    void start_using_large_vectors() { uses_large_vectors = true; }
    void note_page_fault(UserAddr) {}

    const void* state() const { return this; }
    void set_aside() {}
    void take_up() {}
    bool is_steered() const { return steered.has_value(); }
    void take_steered_registers() { registers_ = *std::exchange(steered, std::nullopt); }
    void start_debugging(bool) {}
    void stop_debugging() {}

    bool uses_large_vectors = false;
    std::optional<Registers> steered;

private:
    static void start();

    Registers registers_;
    uint64_t thread_pointer_ = 0;
    uint32_t key_rights_ = 0;
    sim::Fibre* fibre_ = nullptr;
    void (*main_)() = nullptr;
    bool is_on_core_ = false;
};

} // namespace nagi::arch
