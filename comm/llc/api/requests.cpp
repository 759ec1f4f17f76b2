#include "comm/llc/api/boundary.h"

using namespace nagi::llc;

namespace {

int already_ended(llc_status* status)
{
    if (status)
        *status = {0, LLC_ANY_PEER, 0, 0, 0, nullptr};
    return 0;
}

Request& own(Request& request)
{
    if (request.enqueued) [[unlikely]]
        fail(EINVAL, "the request has been left to llc_poll()");
    return request;
}

} // namespace

IN_ONE_PIECE int llc_wait(llc_context* llc, llc_request* request, llc_status* status)
{
    if (!request)
        return already_ended(status);
    return call(llc, [&] { return wait_and_collect(*llc, own(*request), status); });
}

IN_ONE_PIECE int llc_test(llc_context* llc, llc_request* request, llc_status* status)
{
    if (!request)
        return already_ended(status);
    return call(llc, [&]() -> int {
        llc->look_for(own(*request));
        if (!request->done)
            llc->work();
        return request->done ? collect(*llc, *request, status) : LLC_PENDING;
    });
}

int llc_done(const llc_request* request) { return !request || request->done.load(std::memory_order_acquire); }

int llc_cancel(llc_context* llc, llc_request* request)
{
    return call(llc, [&] {
        if (!request || !llc->messages.cancel(*request))
            fail(EBUSY, "only a receive that has not found its message can be cancelled");
        return 0;
    });
}

IN_ONE_PIECE int llc_enqueue(llc_context* llc, llc_request* request, void* cookie)
{
    return call(llc, [&] {
        Requests& requests = llc->post.requests;
        if (!request)
            requests.finish(*(request = &requests.make(nullptr)), 0);
        requests.enqueue(own(*request), cookie);
        return 0;
    });
}

IN_ONE_PIECE int llc_poll(llc_context* llc, llc_status* statuses, int room)
{
    return call(llc, [&] {
        if (room > 0)
            required(statuses, "statuses");
        llc->work();
        int count = 0;
        for (Request* request = nullptr; count < room && (request = llc->post.requests.next_ended());)
            collect(*llc, *request, &statuses[count++]);
        return count;
    });
}
