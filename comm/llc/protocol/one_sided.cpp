#include "comm/llc/protocol/one_sided.h"

#include "comm/llc/protocol/regions.h"

namespace nagi::llc {
namespace {

void check_target(const OneSided::Target& target, size_t size, bool writes)
{
    const auto& [peer, key, offset] = target;
    if (peer.error)
        fail(-peer.error, "peer {} is lost: {}", peer.number, peer.cause);
    if (key.secret == 0 || key.seal != key.seal_for(peer.address.id))
        fail(EACCES, "that is no key from peer {}", peer.number);
    if (offset > key.size || size > key.size - offset)
        fail(ERANGE, "{} bytes at offset {} do not fit a region of {}", size, offset, key.size);
    if (writes && key.read_only)
        fail(EACCES, "that region of peer {} is read-only", peer.number);
}

struct Access final : Request, Move {
    Access(Post& post, const OneSided::Target& target, Direction way, const void* buffer, size_t bytes)
        : post(post), region(target.key)
    {
        other = &target.peer;
        direction = way;
        local = static_cast<std::byte*>(const_cast<void*>(buffer));
        key = &region;
        offset = target.offset;
        status.size = size = bytes;
    }

    void moved(int result) override
    {
        if (result == 0 && notice) {
            const Packet packet{{.kind = Kind::Eager, .word = *notice}};
            if (!post.try_send(*peer, packet))
                return post.park(*peer, packet, this);
        }
        post.requests.finish(*this, result);
    }

    Post& post;
    Key region;
    std::optional<uint64_t> notice;
};

struct Atomic final : Request, Asker {
    Atomic(Post& post, uint64_t* before) : post(post), before(before) {}

    void answered(int result, Bytes data) override
    {
        if (result == 0 && before)
            *before = take<uint64_t>(data);
        post.requests.finish(*this, result);
    }

    Post& post;
    uint64_t* before;
};

} // namespace

Request& OneSided::put(const Target& to, const void* from, size_t size, std::optional<uint64_t> notice)
{
    check_target(to, size, true);
    auto& access = post_.requests.make<Access>(&to.peer, post_, to, Direction::Put, from, size);
    access.notice = notice;
    mover_.start(access);
    return access;
}

Request& OneSided::get(const Target& from, void* to, size_t size)
{
    check_target(from, size, false);
    auto& access = post_.requests.make<Access>(&from.peer, post_, from, Direction::Get, to, size);
    mover_.start(access);
    return access;
}

// An adapter's atomics are not atomic against a CPU's, so a CPU of the owner's node does them all.
Request& OneSided::atomic(const Target& target, const AtomicOperation& operation, uint64_t* before)
{
    check_target(target, sizeof(uint64_t), true);
    const auto& [peer, key, offset] = target;
    const uint64_t address = key.start + offset;
    if (operation.op > LLC_COMPARE_SWAP)
        fail(EINVAL, "there is no atomic operation {}", operation.op);
    if (address % sizeof(uint64_t) != 0)
        fail(EINVAL, "the word at offset {} is not aligned to 8 bytes", offset);

    auto& request = post_.requests.make<Atomic>(&peer, post_, before);
    if (std::byte* const view = peer.neighbour ? peer.neighbour->view_of(address) : nullptr) {
        uint64_t old = 0;
        const int result = peer.neighbour->enter().access(
            key.slot, key.secret, [&] { old = apply(operation, *reinterpret_cast<uint64_t*>(view)); });
        // The owner reaches some kinds of memory that XPMEM does not.
        if (result != -EFAULT) {
            request.answered(result, bytes_of(old));
            return request;
        }
    }
    const Spot spot{address, key.secret, key.slot, sizeof(uint64_t)};
    const Header header{.kind = Kind::Atomic, .word = Post::name_of(request)};
    post_.ask(peer, request, {header, bytes_of(spot), bytes_of(operation)});
    return request;
}

} // namespace nagi::llc
