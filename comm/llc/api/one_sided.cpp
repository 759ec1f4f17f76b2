#include "comm/llc/api/boundary.h"

using namespace nagi::llc;

namespace {

OneSided::Target target(Context& context, int peer, const llc_key* key, size_t offset)
{
    return {context.post.peer(peer), std::bit_cast<Key>(required(key, "key")), offset};
}

int put(Context* llc, int peer, const llc_key* key, size_t offset, const void* from, size_t size,
        std::optional<uint64_t> notice, llc_request** request)
{
    return call(llc, [&] {
        buffer_of(from, size);
        return hand_over(*llc, &llc->one_sided.put(target(*llc, peer, key, offset), from, size, notice),
                         request);
    });
}

} // namespace

int llc_register(llc_context* llc, void* start, size_t size, unsigned flags, llc_region** region,
                 llc_key* key)
{
    return call(llc, [&] {
        required(region, "region");
        required(key, "key");
        Key made;
        *region = &llc->regions.add(range_of(start, size), flags, made);
        *key = std::bit_cast<llc_key>(made);
        return 0;
    });
}

int llc_deregister(llc_context* llc, llc_region* region)
{
    return call(llc, [&] {
        llc->regions.remove(required(region, "region"));
        return 0;
    });
}

int llc_put(llc_context* llc, int peer, const llc_key* key, size_t offset, const void* from, size_t size,
            llc_request** request)
{
    return put(llc, peer, key, offset, from, size, std::nullopt, request);
}

int llc_put_notify(llc_context* llc, int peer, const llc_key* key, size_t offset, const void* from,
                   size_t size, uint64_t tag, llc_request** request)
{
    return put(llc, peer, key, offset, from, size, tag, request);
}

int llc_get(llc_context* llc, int peer, const llc_key* key, size_t offset, void* to, size_t size,
            llc_request** request)
{
    return call(llc, [&] {
        buffer_of(to, size);
        return hand_over(*llc, &llc->one_sided.get(target(*llc, peer, key, offset), to, size), request);
    });
}

int llc_atomic(llc_context* llc, int peer, const llc_key* key, size_t offset, llc_atomic_op op,
               uint64_t operand, uint64_t expected, uint64_t* before, llc_request** request)
{
    return call(llc, [&] {
        const AtomicOperation operation{op, operand, expected};
        return hand_over(*llc, &llc->one_sided.atomic(target(*llc, peer, key, offset), operation, before),
                         request);
    });
}
