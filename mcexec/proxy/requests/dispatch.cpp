#include <fcntl.h>

#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"

namespace nagi {
namespace {

long show_in_dump(Shadow& shadow, const nagi_request& request)
{
    std::copy_n(request.args, std::size(shadow.head().args), shadow.head().args);
    shadow.head().value = request.args[3];
    return shadow.enter_driver(NAGI_GATE_PREPARE_DUMP);
}

// The driver ends this exec early, but Linux tells the tracer of it.
long show_start(int proxy)
{
    const Descriptor closed_at_end(proxy);
    const std::array<const char*, 2> arguments{"", nullptr};
    return linux_call(SYS_execveat, proxy, "", arguments.data(), nullptr, AT_EMPTY_PATH);
}

long serve(Shadow& shadow, const nagi_request& request)
{
    const auto& args = request.args;
    const auto uncounted = [&shadow](long result) {
        shadow.forget_io();
        return result;
    };
    switch (request.operation) {
    case NAGI_FORWARD:
        return serve_forward(shadow, request);
    case NAGI_PERFORM:
        return marked_call(request.number, {args[0], args[1], args[2], args[3], args[4], args[5]});
    case NAGI_TAKE_SIGNAL:
        return take_signal(shadow);
    case NAGI_PUT_BACK:
        return put_back(shadow.payload().signal);
    case NAGI_SET_ACTION:
        return set_action(args[0], args[1], args[2]);
    case NAGI_DIE_OF:
        return die_of(shadow.payload().signal);
    case NAGI_DUMP_CORE:
        return show_in_dump(shadow, request);
    case NAGI_CLONE:
        return serve_clone(shadow);
    case NAGI_EXECUTE:
        return serve_execute(shadow, request);
    case NAGI_EXIT:
        return linux_call(SYS_exit, args[0]);
    case NAGI_INSTALL_FILTER:
        return serve_filter(args[0], args[1], args[2]);
    case NAGI_MAP:
        return serve_map(request);
    case NAGI_TRACE:
        return uncounted(serve_trace(request, shadow.payload().trace));
    case NAGI_SEGMENT_SIZE:
        return serve_segment_size(args[0]);
    case NAGI_SET_POLICY:
        return serve_set_policy(args[0], args[1]);
    case NAGI_GET_WEIGHTS:
        return uncounted(serve_weights(shadow.payload().weights));
    case NAGI_PID_OF:
        return uncounted(serve_pid_of(args[0]));
    case NAGI_FIND_PEER:
        return serve_find_peer(shadow, args[0]);
    case NAGI_PREPARE_UTILITY:
        return prepare_utility(shadow, args[0] != 0);
    case NAGI_RUN_ON_LINUX:
        return run_on_linux(shadow, request);
    case NAGI_RECALL:
        return recall(request);
    case NAGI_SHOW_CALL:
    case NAGI_SHOW_FAULT:
        return 0;
    case NAGI_SHOW_FILTERED:
        return shadow.forward(request);
    case NAGI_SHOW_START:
        return show_start(args[0]);
    default:
        return -ENOSYS;
    }
}

} // namespace

void serve_requests(Shadow& shadow)
{
    for (;;)
        shadow.answer(serve(shadow, shadow.request()));
}

} // namespace nagi
