#include "comm/llc/api/boundary.h"

using namespace nagi::llc;

namespace {

int result_of(const Round& round) { return round.result == 0 ? 0 : report(round.result, round.culprit); }

} // namespace

int llc_declare_send(llc_context* llc, int peer, uint64_t tag, const void* from, size_t size,
                     llc_transfer** transfer)
{
    return call(llc, [&] {
        buffer_of(from, size);
        llc_transfer*& made = required(transfer, "transfer");
        made = &llc->transfers.declare_send(llc->post.peer(peer), tag, from, size);
        return 0;
    });
}

int llc_declare_receive(llc_context* llc, int peer, uint64_t tag, void* to, size_t size,
                        llc_transfer** transfer)
{
    return call(llc, [&] {
        buffer_of(to, size);
        llc_transfer*& made = required(transfer, "transfer");
        made = &llc->transfers.declare_receive(llc->post.peer(peer), tag, to, size);
        return 0;
    });
}

int llc_transfer_change(llc_context* llc, llc_transfer* transfer, void* buffer, size_t size, uint32_t mark)
{
    return call(llc, [&] {
        buffer_of(buffer, size);
        llc->transfers.change(required(transfer, "transfer"), buffer, size, mark);
        return 0;
    });
}

int llc_transfer_status(const llc_transfer* transfer, llc_status* status)
{
    return call([&] {
        const int result = required(transfer, "transfer").result.load(std::memory_order_acquire);
        if (status && result != LLC_PENDING)
            *status = {result, transfer->other->number, transfer->tag, transfer->length_sent, transfer->mark,
                       nullptr};
        return result;
    });
}

int llc_transfer_cancel(llc_context* llc, llc_transfer* transfer)
{
    return call(llc, [&] {
        llc->transfers.cancel(required(transfer, "transfer"));
        return 0;
    });
}

int llc_transfer_free(llc_context* llc, llc_transfer* transfer)
{
    return call(llc, [&] {
        llc->transfers.free(required(transfer, "transfer"));
        return 0;
    });
}

int llc_pattern_create(llc_context* llc, llc_transfer* const* transfers, size_t count, llc_pattern** pattern)
{
    return call(llc, [&] {
        if (count > 0)
            required(transfers, "transfers");
        llc_pattern*& made = required(pattern, "pattern");
        made = &llc->patterns.create({transfers, count});
        return 0;
    });
}

IN_ONE_PIECE int llc_pattern_start(llc_context* llc, llc_pattern* pattern)
{
    return call(llc, [&] {
        llc->patterns.start(required(pattern, "pattern"));
        return 0;
    });
}

int llc_pattern_wait(llc_context* llc, llc_pattern* pattern)
{
    return call(llc, [&] {
        const Round& round = required(pattern, "pattern").round;
        llc->wait_until([&] { return round.running == 0; });
        return result_of(round);
    });
}

IN_ONE_PIECE int llc_pattern_test(llc_context* llc, llc_pattern* pattern)
{
    return call(llc, [&]() -> int {
        const Round& round = required(pattern, "pattern").round;
        if (round.running > 0)
            llc->work();
        return round.running > 0 ? LLC_PENDING : result_of(round);
    });
}

int llc_pattern_free(llc_context* llc, llc_pattern* pattern)
{
    return call(llc, [&] {
        llc->patterns.free(required(pattern, "pattern"));
        return 0;
    });
}
