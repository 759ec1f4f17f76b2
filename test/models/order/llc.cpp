// Between the processes and threads that use LLC.
#include "comm/llc/local/inbox.h"
#include "test/models/order/stage.h"

namespace nagi::llc {
namespace {

Ring ring;
SpinLock lock;

template <class T> T& zeroed()
{
    alignas(T) static std::byte room[sizeof(T)];
    return *reinterpret_cast<T*>(room);
}

void on_cpu(const char* name, void (*main)()) { stage_thread(name, main, nullptr); }

RingWriter& writer()
{
    static RingWriter only{Mapped<Ring>(&ring)};
    return only;
}

void write_packet() { writer().try_write({.header{.kind = Kind::Eager, .word = 1}}); }

void read_packet()
{
    static RingReader reader{Mapped<Ring>(&ring)};
    reader.read([](const Header& header, Bytes) { data = header.word; });
}

Lobby& open_lobby()
{
    Lobby& lobby = zeroed<Lobby>();
    lobby.presence.__data.__lock = 1;
    lobby.seats_taken = 1;
    zeroed<Inbox>().lobby_.reset(&lobby);
    return lobby;
}

} // namespace

SCENE(llc_finds_a_packet_without_its_contents)
{
    SHARE(ring.at(0).front), SHARE(ring.at(0).word);
    on_cpu("writer", write_packet);
    on_cpu("reader", [] { reads(ring.at(0).word, 0), read_packet(); });
}

SCENE(llc_takes_an_old_packet_for_the_next)
{
    ring.at(cache_line).front = 1;
    SHARE(ring.at(0).front), SHARE(ring.at(cache_line).front);
    on_cpu("writer", write_packet);
    on_cpu("reader", [] { reads(ring.at(cache_line).front, 1), read_packet(), read_packet(); });
}

SCENE(llc_overwrites_a_packet_that_is_being_read)
{
    ring.at(0).front = std::bit_cast<uint64_t>(Ring::Front{Kind::Eager, {}, cache_line, 0});
    writer().position_ = Ring::capacity;
    SHARE(ring.consumed), SHARE(ring.at(0).word);
    on_cpu("reader", [] { reads(ring.at(0).word, 1), read_packet(); });
    on_cpu("writer", write_packet);
}

SCENE(llc_ends_a_region_while_an_access_begins)
{
    static Lobby& lobby = open_lobby();
    SHARE(lobby.shut), SHARE(lobby.seats[0].accesses);
    on_cpu("owner", [] { zeroed<Inbox>().shut(); });
    on_cpu("visitor", [] { reads(lobby.shut, 0), new (&zeroed<Pass>()) Pass(lobby, lobby.seats[0]); });
}

SCENE(llc_ends_a_region_while_a_store_is_on_its_way)
{
    static Lobby& lobby = open_lobby();
    new (&zeroed<Pass>()) Pass(lobby, lobby.seats[0]);
    SHARE(lobby.seats[0].accesses), SHARE(data);
    on_cpu("visitor", [] { write_data(), zeroed<Pass>().~Pass(); });
    on_cpu("owner", [] { zeroed<Inbox>().shut(), miss_data(); });
}

SCENE(llc_passes_its_lock_without_its_data)
{
    lock.lock();
    SHARE(lock.holder_), SHARE(data);
    on_cpu("waiter", [] { lock.lock(), miss_data(); });
    on_cpu("holder", [] { write_data(), lock.unlock(); });
}

} // namespace nagi::llc
