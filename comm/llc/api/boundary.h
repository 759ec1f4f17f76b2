// Between the C interface and the library: the lock, and exceptions.
#pragma once

#include <mutex>

#include "comm/llc/context/context.h"

namespace nagi::llc {

// These keep the cause for llc_error(), and return the result.
OUT_OF_LINE [[gnu::cold]] int report_exception();
OUT_OF_LINE [[gnu::cold]] int report(int result, const Peer* peer);

template <class Call> int call(Call call) noexcept
{
    try {
        return call();
    } catch (...) {
        return report_exception();
    }
}

template <class T> T& required(T* pointer, const char* name)
{
    if (!pointer) [[unlikely]]
        fail(EINVAL, "`{}` is null", name);
    return *pointer;
}

template <class Call> int call(Context* context, Call call) noexcept
{
    try {
        const std::lock_guard guard(required(context, "llc").post.lock);
        return call();
    } catch (...) {
        return report_exception();
    }
}

inline Bytes buffer_of(const void* start, size_t size)
{
    if (!start && size != 0) [[unlikely]]
        fail(EINVAL, "a buffer of {} bytes is null", size);
    return {static_cast<const std::byte*>(start), size};
}

// Frees a request that has ended.
inline int collect(Context& context, Request& request, llc_status* status)
{
    const int result = request.status.result;
    const Peer* const peer = request.peer;
    if (status) {
        *status = request.status;
        status->peer = peer ? peer->number : LLC_ANY_PEER;
    }
    context.post.requests.free(request);
    return result == 0 ? 0 : report(result, peer);
}

inline int wait_and_collect(Context& context, Request& request, llc_status* status)
{
    context.wait(request);
    return collect(context, request, status);
}

// What every operation does with its last argument.
inline int hand_over(Context& context, Request* request, llc_request** handle)
{
    if (handle)
        *handle = request;
    return handle || !request ? 0 : wait_and_collect(context, *request, nullptr);
}

} // namespace nagi::llc
