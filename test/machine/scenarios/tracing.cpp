// The LWK's part in ptrace, with stops at moments that a real tracer meets only by chance.
#include "test/machine/programs.h"

namespace sim {
namespace {

using nagi::arch::Context;

// The thread notices a tracer with its next answer.
Shadow& trace(unsigned wishes, Shadow::Tracer tracer)
{
    Shadow& shadow = own_shadow();
    shadow.trace(0, [](const nagi_request&, Context&) {});
    call(__NR_getppid);
    shadow.trace(wishes, std::move(tracer));
    return shadow;
}

} // namespace

SCENARIO(a_tracer_sees_and_changes_both_ends_of_a_call, 10)
{
    run([] {
        const long pid = call(__NR_getpid);
        std::vector<long> seen;
        Shadow& traced = trace(NAGI_SHOW_CALLS, [&](const nagi_request& request, Context& context) {
            if (request.operation != NAGI_SHOW_CALL)
                return;
            nagi::arch::Registers registers = context.registers();
            seen.push_back(request.args[0] ? registers.returned : registers.number);
            if (registers.number == __NR_sync) {
                registers.number = __NR_getpid;
                context.steered = registers;
            }
        });
        EQ(call(__NR_getpid), pid);
        EQ(call(__NR_sync), pid);
        traced.trace(0, nullptr);
        EQ(call(__NR_getpid), pid);
        CHECK((seen == std::vector<long>{__NR_getpid, pid, __NR_sync, pid}));
    });
}

SCENARIO(a_call_that_a_tracer_saw_as_interrupted_is_made_once, 10)
{
    run([] {
        linux_kernel.answers[__NR_sync] = 4711;
        Shadow& traced = trace(0, [&](const nagi_request& request, Context& context) {
            if (request.operation == NAGI_FORWARD && request.number == __NR_sync) {
                context.steered = context.registers();
                context.steered->returned = -513;
            }
        });
        EQ(call(__NR_sync), 4711);
        traced.trace(0, nullptr);
        EQ(linux_kernel.calls[__NR_sync], 1);
    });
}

} // namespace sim
