// Makes the table of handlers from syscalls.def.
#include "kernel/syscall/dispatch.h"

#include "kernel/syscall/handlers.h"

namespace nagi {
namespace {

template <class T> T from_register(uint64_t value)
{
    if constexpr (std::is_class_v<T>)
        return T(UserAddr{value});
    else
        return static_cast<T>(value);
}

[[gnu::noinline]] bool finish_slowly(Thread& self, arch::Registers& registers, Result<long> result)
{
    if (self.program().is_traced())
        self.trace_call({to_linux(result), registers.was_forwarded(), true});
    tracer::end_call(self, result);
    self.return_to_program();
    return false;
}

// The one place where an error becomes minus an errno.
[[gnu::always_inline]] inline bool finish(Thread& self, arch::Registers& registers, Result<long> result)
{
    if (self.has_work() || result.error() == Errno::Restart || registers.is_stepping()) [[unlikely]]
        return finish_slowly(self, registers, result);
    registers.set_result(to_linux(result));
    store_release(arch::this_record()->in_kernel, 0);
    return true;
}

template <class... Parameters>
[[gnu::always_inline]] inline Result<long> apply(Result<long> (*handler)(Thread&, Parameters...),
                                                 Thread& self, const Arguments& arguments)
{
    return [&]<size_t... index>(std::index_sequence<index...>)
    {
        return handler(self, from_register<Parameters>(arguments[index])...);
    }
    (std::index_sequence_for<Parameters...>());
}

template <auto handler> bool typed(Thread& self, arch::Registers& registers)
{
    return finish(self, registers, apply(handler, self, registers.arguments()));
}

template <int error> Result<long> refuse(Thread&) { return static_cast<Errno>(error); }

constexpr auto build_table()
{
    std::array<CallHandler, NAGI_SYSCALL_SLOTS> table{};
    table.fill(typed<refuse<ENOSYS>>);
#define LOCAL(name) table[__NR_##name] = typed<sys_##name>;
#define SPLIT LOCAL
#define SHORTCUT LOCAL
#define FORWARD(name) table[__NR_##name] = typed<forward>;
#define ADJUSTED FORWARD
#define READS(name) table[__NR_##name] = typed<forward_read>;
#define WRITES(name) table[__NR_##name] = typed<forward_write>;
#define CREDS(name) table[__NR_##name] = typed<forward_credentials>;
#define REFUSE(name, error, reason) table[__NR_##name] = typed<refuse<error>>;
#include "base/syscalls.def"
    return table;
}

Result<long> own_call(Thread& self, UserPtr<nagi_core_counters> counters, size_t size)
{
    switch (self.registers().call_number()) {
    case NAGI_SYS_CPU_NUMBER:
        return Core::current().cpu();
    case NAGI_SYS_ON_LWK:
        return utility::runs_on_linux(self) ? Result<long>(Errno::NoSys) : 0;
    case NAGI_SYS_ON_CARD:
        return is_on_card() ? Result<long>(0) : Errno::NoSys;
    case NAGI_SYS_MOVE_TO_LINUX:
        return apply(sys_move_to_linux, self, self.registers().arguments());
    case NAGI_SYS_PLACE_NEXT_THREAD:
        return apply(sys_place_next_thread, self, self.registers().arguments());
    case NAGI_SYS_SEND_TO_LINUX:
        return apply(sys_send_to_linux, self, self.registers().arguments());
    case NAGI_SYS_CORE_COUNTERS: {
        const nagi_core_counters now = Core::current().counters();
        size = std::min(size, sizeof now);
        TRY(counters.write_bytes(&now, size));
        return size;
    }
    default:
        return Errno::NoSys;
    }
}

} // namespace

constexpr std::array<CallHandler, NAGI_SYSCALL_SLOTS> call_handlers = build_table();

[[gnu::noinline]] bool dispatch_with_care(Thread& self, arch::Registers& registers)
{
    if (const auto result = tracer::begin_call(self))
        return finish_slowly(self, registers, *result);
    if (registers.call_number() < call_handlers.size())
        arch::this_record()->calls.all[registers.call_number()]++;
    if (const auto result = check_call(self))
        return finish_slowly(self, registers, *result);
    const unsigned number = registers.call_number();
    return (number < call_handlers.size() ? call_handlers[number] : typed<own_call>)(self, registers);
}

bool is_made_by_linux(unsigned number)
{
    constexpr std::array<unsigned, 6> by_the_proxy{
        __NR_sysinfo, arch::old_call::readlink, __NR_readlinkat, __NR_getcwd, __NR_chdir, __NR_fstatfs};
    const std::array<CallHandler, 4> forwarding{typed<forward>, typed<forward_read>, typed<forward_write>,
                                                typed<forward_credentials>};
    return number < call_handlers.size() && std::ranges::count(forwarding, call_handlers[number]) != 0 &&
           std::ranges::count(by_the_proxy, number) == 0;
}

bool is_shortcut(unsigned number)
{
    switch (number) {
#define LOCAL(...)
#define SPLIT LOCAL
#define FORWARD LOCAL
#define ADJUSTED LOCAL
#define READS LOCAL
#define WRITES LOCAL
#define CREDS LOCAL
#define REFUSE LOCAL
#define SHORTCUT(name) case __NR_##name:
#include "base/syscalls.def"
        return true;
    default:
        return false;
    }
}

void trace_departure(Thread& self)
{
    if (self.program().is_traced())
        self.trace_call({0, true, false});
}

} // namespace nagi
