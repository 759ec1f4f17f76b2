#include "comm/llc/local/neighbour.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <xpmem.h>

namespace nagi::llc {
namespace {

Descriptor open_lobby(const Address& owner)
{
    const LobbyPath before = find_lobby(owner);
    const int file =
        before.is_there ? open(before.path.data(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    const int cause = errno;
    const LobbyPath after = find_lobby(owner);
    if (file >= 0 && after.is_there)
        return {file, "open a peer's lobby"};
    if (file >= 0)
        close(file);
    if (after.is_there)
        fail(EHOSTUNREACH, "cannot open {}: {}", after.path.data(), std::strerror(cause));
    if (after.is_hidden && state_of(owner) != ProcessState::Ended)
        fail(EHOSTUNREACH, "{} is hidden, since it is another user's or not dumpable: try LLC_NETWORK=always",
             after.path.data());
    fail(EPIPE, "its process has ended, or has closed the context");
}

} // namespace

Neighbour::Neighbour(const Address& own, const Address& peer, CopyMethod best)
    : address_(peer), best_(best), lobby_(map_object<Lobby>(MAP_SHARED, open_lobby(peer)))
{
    if (lobby_->version != wire_version)
        fail(EPROTO, "it runs a release of LLC that this one cannot talk to");
    const size_t seat = lobby_->seats_taken++;
    if (seat >= Lobby::max_seats)
        fail(EUSERS, "it has had {} peers on its node, which is the limit", Lobby::max_seats - 1);
    seat_ = &lobby_->seats[seat];
    seat_->visitor = own;
}

Neighbour::~Neighbour()
{
    for (const auto& [window, view] : windows_)
        if (view)
            xpmem_detach(view);
    if (permit_ >= 0)
        xpmem_release(permit_);
}

RingWriter Neighbour::make_ring()
{
    const Descriptor file = open_lobby(address_);
    const size_t offset = Lobby::ring_offset(seat_ - lobby_->seats);
    check_code(posix_fallocate(file, static_cast<off_t>(offset), sizeof(Ring)), "get memory for a ring");
    Mapped<Ring> ring = map_object<Ring>(MAP_SHARED, file, offset);
    // So that no later send faults.
    std::memset(ring->bytes, 0, sizeof ring->bytes);
    seat_->has_ring = 1;
    ++lobby_->rings_made;
    return RingWriter(std::move(ring));
}

void Neighbour::choose_method()
{
    if (best_ == CopyMethod::Xpmem && lobby_->segment >= 0)
        permit_ = xpmem_get(lobby_->segment, XPMEM_RDWR, XPMEM_PERMIT_MODE, nullptr);
    if (permit_ >= 0) {
        install_fault_guard();
        method_ = CopyMethod::Xpmem;
        return;
    }
    std::byte trial;
    const bool allowed = best_ != CopyMethod::Messages &&
                         copy_by_linux({{}, {}, {}, &trial, lobby_->own_address, 1, Direction::Get}) == 0;
    method_ = allowed ? CopyMethod::Cma : CopyMethod::Messages;
}

void Neighbour::find_window(uint64_t window)
{
    if (method() != CopyMethod::Xpmem)
        return;
    const auto [place, is_new] = windows_.try_emplace(window, nullptr);
    // The last window lacks its last page.
    for (size_t size = window_size; is_new && !place->second && size >= window_size - page_size;
         size -= page_size) {
        void* const view = xpmem_attach({permit_, static_cast<off_t>(window * window_size)}, size, nullptr);
        place->second = view == MAP_FAILED ? nullptr : static_cast<std::byte*>(view);
    }
    last_window_ = window;
    last_view_ = place->second;
}

int Neighbour::copy(const Piece& piece, std::byte* view) const
{
    const Pass pass = enter();
    if (const int verdict = pass.verdict(piece.key->slot, piece.key->secret))
        return verdict;
    const bool puts = piece.direction == Direction::Put;
    if (view &&
        guarded([&] { std::memcpy(puts ? view : piece.local, puts ? piece.local : view, piece.size); }))
        return 0;
    // Linux reaches some kinds of memory that XPMEM does not.
    return lobby_->is_open() ? copy_by_linux(piece) : -EPIPE;
}

int Neighbour::copy_by_linux(Piece piece) const
{
    const iovec local{piece.local, piece.size}, remote{pointer_to(piece.remote), piece.size};
    const auto call = piece.direction == Direction::Put ? process_vm_writev : process_vm_readv;
    const ssize_t copied = call(static_cast<pid_t>(address_.pid), &local, 1, &remote, 1, 0);
    if (copied == static_cast<ssize_t>(piece.size))
        return 0;
    return (copied < 0 && errno == ESRCH) || !lobby_->is_open() ? -EPIPE : -EFAULT;
}

} // namespace nagi::llc
