#include <sys/mman.h>

#include "mcexec/program/start_record.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"

namespace nagi {
namespace {

// A copy of the program's array of environment strings, with room for the start record.
class Environment {
public:
    Environment() = default;
    Environment(const Environment&) = delete;
    ~Environment()
    {
        if (strings_.data() != usual_.data())
            linux_call(SYS_munmap, strings_.data(), strings_.size_bytes());
    }

    const char** strings() const { return strings_.data(); }

    // Returns how many there are, or minus an errno.
    long read(uint64_t from)
    {
        for (size_t count = 0; from != 0;) {
            constexpr size_t step = 4096; // It crosses into no page that the list may not reach.
            const size_t batch = std::max<size_t>((step - from % step) / sizeof(char*), 1);
            if (count + batch + start_record_room > strings_.size() && !grow())
                return -E2BIG;
            const auto part = strings_.subspan(count, batch);
            if (copy_from_program(part.data(), from, part.size_bytes()) < 0)
                return -EFAULT;
            if (const auto end = std::ranges::find(part, nullptr); end != part.end())
                return count + (end - part.begin());
            count += batch;
            from += part.size_bytes();
        }
        return 0;
    }

private:
    // Linux allows the arguments and the environment 6 MiB at most. A child of vfork would leave this
    // mapping behind in its parent, so it is not made for the usual sizes.
    bool grow()
    {
        constexpr size_t largest = 6 << 20;
        const long area = strings_.data() != usual_.data()
                              ? -1
                              : linux_call(SYS_mmap, nullptr, largest, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (area < 0)
            return false;
        strings_ = {reinterpret_cast<const char**>(area), largest / sizeof(char*)};
        std::ranges::copy(usual_, strings_.begin());
        return true;
    }

    std::array<const char*, 4096> usual_;
    std::span<const char*> strings_ = usual_;
};

long execute_on_lwk(Shadow& shadow, const Program& program, const nagi_request& request, uint64_t signal_mask)
{
    Environment environment;
    const long count = environment.read(request.args[3]);
    if (count < 0)
        return count;
    shadow.head().args[0] = program.descriptor();
    if (const long result = shadow.enter_driver(NAGI_GATE_PREPARE_EXEC); result < 0)
        return result;
    const Descriptor ticket(shadow.head().value), proxy(shadow.head().result);
    const StartRecord start{static_cast<uint64_t>(ticket.get()), signal_mask, default_stack_premap,
                            shadow.process().page_files.end()};
    return execute_proxy(proxy.get(), program, start, request.args[2], environment.strings(), count);
}

// EREMOTE: only Linux can run it.
long try_on_lwk(Shadow& shadow, const nagi_request& request, uint64_t signal_mask)
{
    std::array<char, PATH_MAX> path;
    if (const long length = copy_string_from_program(path, request.args[1]); length < 0)
        return length;
    Program program;
    const long result = program.open(request.args[0], path.data(), request.args[4]);
    if (result < 0 || program.kind() != Program::Kind::ForLwk)
        return result < 0 ? result : -EREMOTE;
    return execute_on_lwk(shadow, program, request, signal_mask);
}

} // namespace

long serve_execute(Shadow& shadow, const nagi_request& request)
{
    // From here on a signal comes after the exec, or it might put the exec off for ever.
    const uint64_t signal_mask = set_signal_mask(~uint64_t{0});
    if (shadow.holds_signal())
        return NAGI_NOT_STARTED;
    const long result = try_on_lwk(shadow, request, signal_mask);
    set_signal_mask(signal_mask);
    nagi_request call = request;
    call.number = SYS_execveat;
    return result == -EREMOTE ? shadow.forward_altered(call) : result;
}

} // namespace nagi
