#include "mcexec/proxy/requests/parallel_io.h"

namespace nagi {
namespace {

enum class Buffers { One, Vector };

// Returns the bytes moved, or zero if the call is still to be made.
long offer(Shadow& shadow, const nagi_request& call, nagi_gate_operation direction, Buffers buffers,
           uint64_t offset)
{
    const auto& args = call.args;
    if ((buffers == Buffers::One && args[2] < NAGI_SMALLEST_SPLIT) || shadow.holds_signal())
        return 0;
    nagi_exchange_head& head = shadow.head();
    head.args[0] = args[0];
    head.args[1] = buffers == Buffers::One ? Word(&args[1]).value : args[1]; // The two make a struct iovec.
    head.args[2] = buffers == Buffers::One ? 1 : args[2];
    head.value = offset;
    return shadow.enter_driver(direction);
}

long offer(Shadow& shadow, const nagi_request& call)
{
    const auto at_position = [&](nagi_gate_operation direction, Buffers buffers) {
        return offer(shadow, call, direction, buffers, NAGI_AT_POSITION);
    };
    const auto at_offset = [&](nagi_gate_operation direction, Buffers buffers) {
        return call.args[3] == NAGI_AT_POSITION ? 0 : offer(shadow, call, direction, buffers, call.args[3]);
    };
    const auto without_flags = [&](nagi_gate_operation direction) {
        return call.args[5] != 0 ? 0 : offer(shadow, call, direction, Buffers::Vector, call.args[3]);
    };
    switch (call.number) {
    case SYS_read:
        return at_position(NAGI_GATE_READ, Buffers::One);
    case SYS_write:
        return at_position(NAGI_GATE_WRITE, Buffers::One);
    case SYS_readv:
        return at_position(NAGI_GATE_READ, Buffers::Vector);
    case SYS_writev:
        return at_position(NAGI_GATE_WRITE, Buffers::Vector);
    case SYS_pread64:
        return at_offset(NAGI_GATE_READ, Buffers::One);
    case SYS_pwrite64:
        return at_offset(NAGI_GATE_WRITE, Buffers::One);
    case SYS_preadv:
        return at_offset(NAGI_GATE_READ, Buffers::Vector);
    case SYS_pwritev:
        return at_offset(NAGI_GATE_WRITE, Buffers::Vector);
    case SYS_preadv2:
        return without_flags(NAGI_GATE_READ);
    case SYS_pwritev2:
        return without_flags(NAGI_GATE_WRITE);
    default:
        return 0;
    }
}

} // namespace

long forward_in_parts(Shadow& shadow, const nagi_request& call)
{
    const long moved = offer(shadow, call);
    return moved > 0 ? moved : shadow.forward(call);
}

} // namespace nagi
