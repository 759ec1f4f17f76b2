#include "kernel/process/tracer.h"

#include "kernel/process/signal.h"

namespace nagi::tracer {
namespace {

// How Linux shows a call that is interrupted.
enum Interruption : long {
    RestartsIfAsked = -512,
    Restarts = -513,
    RestartsUnlessHandled = -514,
    Resumes = -516
};

bool is_interruption(long result)
{
    return result == RestartsIfAsked || result == Restarts || result == RestartsUnlessHandled ||
           result == Resumes;
}

bool restarts(const Thread& self, long interruption)
{
    return !self.signal || interruption == Restarts ||
           (interruption == RestartsIfAsked && restart_if_asked(self) == Errno::Restart);
}

void show_end(Thread& self)
{
    if (self.tracer_wishes(NAGI_SHOW_CALLS))
        std::ignore = self.ask(NAGI_SHOW_CALL, {true});
}

std::optional<Result<long>> show_beginning(Thread& self, nagi_operation how, const Arguments& arguments)
{
    arch::Registers& registers = self.registers();
    const bool is_skipped = self.tracer_wishes(NAGI_SKIP_CALLS);
    registers.clear_result();
    if (const auto shown = self.ask(how, arguments, registers.call_number()); !shown)
        return shown;
    if (self.context.is_steered())
        self.context.take_steered_registers();
    if (is_skipped || static_cast<int>(registers.call_number()) == -1)
        return registers.result();
    return std::nullopt;
}

} // namespace

std::optional<Result<long>> begin_call(Thread& self)
{
    self.context.stop_debugging();
    return self.tracer_wishes(NAGI_SHOW_CALLS) ? show_beginning(self, NAGI_SHOW_CALL, {false}) : std::nullopt;
}

std::optional<Result<long>> show_filtered_call(Thread& self)
{
    return show_beginning(self, NAGI_SHOW_FILTERED, self.registers().arguments());
}

void end_call(Thread& self, Result<long> outcome)
{
    arch::Registers& registers = self.registers();
    const bool is_repeated = outcome.error() == Errno::Restart;
    registers.set_result(is_repeated ? Restarts : to_linux(outcome));
    registers.end_call();
    show_end(self);
    if (self.context.is_steered() && is_repeated)
        self.unseen_result.reset();
    else if (self.context.is_steered())
        self.unseen_result = {registers.stack_pointer(), registers.call_number(), registers.result()};
    if (is_repeated)
        registers.repeat_call();
    else if (!self.context.is_steered())
        end_step(self, arch::code_of_stepped_call);
}

void show_start(Thread& self)
{
    self.registers().end_call();
    std::ignore = self.ask(NAGI_SHOW_START);
    show_end(self);
}

void end_step(Thread& self, int code)
{
    if (self.tracer_wishes(NAGI_STEP) && !self.fault)
        raise_fault(self, {SIGTRAP, code, code == SI_USER ? UserAddr{} : self.registers().instruction()});
}

void obey(Thread& self)
{
    arch::Registers& registers = self.registers();
    self.context.take_steered_registers();
    if (static_cast<int>(registers.call_number()) < 0)
        return;
    registers.end_call();
    if (!is_interruption(registers.result()))
        return;
    if (const auto& unseen = self.unseen_result; unseen &&
                                                 unseen->stack_pointer == registers.stack_pointer() &&
                                                 unseen->number == registers.call_number())
        registers.set_result(std::exchange(self.unseen_result, std::nullopt)->result);
    else if (restarts(self, registers.result()))
        registers.repeat_call();
    else
        registers.set_result(to_linux(Errno::Interrupted));
}

} // namespace nagi::tracer
