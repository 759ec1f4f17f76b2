// mcexec --trace
#include <unistd.h>

#include "base/call_names.h"
#include "base/text.h"
#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

using Line = Text<320>;

void add_number(Line& line, long number)
{
    constexpr long small = 1 << 20;
    if (-small < number && number < small)
        line << number;
    else
        line << "0x" << Hex{static_cast<uint64_t>(number)};
}

} // namespace

long serve_trace(const nagi_request& call, const nagi_trace& outcome)
{
    Line line;
    line << '[' << linux_call(SYS_gettid) << (outcome.forwarded ? "] forwarded " : "] local     ");
    if (const std::string_view name = system_call_name(call.number); name.empty())
        line << "syscall_" << call.number;
    else
        line << name;
    for (const __u64& argument : call.args)
        add_number(line << (&argument == call.args ? "(" : ", "), argument);
    line << ") = ";
    if (!outcome.returned || outcome.result == NAGI_NOT_STARTED)
        line << '?';
    else
        add_number(line, outcome.result);
    line << '\n';
    linux_call(SYS_write, STDERR_FILENO, line.c_str(), line.view().size());
    return 0;
}

} // namespace nagi
