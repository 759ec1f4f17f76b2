#include "test/guest/attaching/owner.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace {

int open_socket(const char* path, int (*join)(int, const sockaddr*, socklen_t))
{
    sockaddr_un address{AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    const int opened = OK(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    OK(join(opened, reinterpret_cast<const sockaddr*>(&address), sizeof address));
    return opened;
}

} // namespace

xpmem_segid_t offer_all(long mode)
{
    return OK(xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, reinterpret_cast<void*>(mode)));
}

xpmem_apid_t get(xpmem_segid_t segment, int flags)
{
    return xpmem_get(segment, flags, XPMEM_PERMIT_MODE, nullptr);
}

void* try_to_attach(xpmem_apid_t permit, const void* address, size_t size, void* place)
{
    return xpmem_attach({permit, reinterpret_cast<off_t>(address)}, size, place);
}

char* attach(xpmem_apid_t permit, const void* address, size_t size)
{
    const size_t offset = reinterpret_cast<uintptr_t>(address) % page;
    return static_cast<char*>(
               OK(try_to_attach(permit, static_cast<const char*>(address) - offset, offset + size))) +
           offset;
}

void check_bus_error(Place place, char* address, bool writes)
{
    check_equal(place, writes ? write_fault(address) : read_fault(address), SIGBUS);
    check_equal(place, last_signal.si_code, BUS_ADRERR);
    check_equal(place, reinterpret_cast<long>(last_signal.si_addr), reinterpret_cast<long>(address));
}

Owner::Owner()
{
    const char* path = getenv("NAGI_OWNERS");
    if (!path)
        fail(HERE("NAGI_OWNERS"), "must name the socket of '--role serve'");
    socket = open_socket(path, connect);
    pid = run([] { return getpid(); });
    segment = run([] { return offer_all(); });
    permit = OK(get(segment));
}

void Owner::send(Code code, const void* captures, size_t size) const
{
    Order order{reinterpret_cast<intptr_t>(code) - reinterpret_cast<intptr_t>(serve)};
    memcpy(order.captures, captures, size);
    EQ(write(socket, &order, sizeof order), sizeof order);
}

long Owner::result() const
{
    long answer = 0;
    EQ(read(socket, &answer, sizeof answer), sizeof answer);
    return answer;
}

char* Owner::map_filled(size_t size, uint64_t seed) const
{
    return run([=] {
        char* memory = map_aligned(size);
        fill(memory, size, seed);
        return memory;
    });
}

void Owner::kill() const
{
    OK(::kill(pid, SIGKILL));
    AWAIT(::kill(pid, 0) == -1);
}

void Owner::serve(const char* path)
{
    const int listener = open_socket(path, bind);
    OK(listen(listener, 8));
    handle(SIGCHLD, SIG_IGN);
    dprintf(1, "serving\n");
    for (;;) {
        client = OK(accept(listener, nullptr, nullptr));
        spawn([] {
            handle(SIGCHLD, SIG_DFL);
            for (Order order; read(client, &order, sizeof order) == sizeof order;) {
                const auto code = reinterpret_cast<Code>(reinterpret_cast<intptr_t>(serve) + order.code);
                const long answer = code(order.captures);
                EQ(write(client, &answer, sizeof answer), sizeof answer);
            }
        });
        OK(close(client));
    }
}

ROLE(serve) { Owner::serve(args[0]); }

// Prints a line, and reads an owner's memory until that gives SIGBUS.
ROLE(outlive_owner)
{
    const Owner owner;
    char* seen = owner.attach(owner.map_filled(4 * MiB, 1), 4 * MiB);
    HOLDS(seen, 4 * MiB, 1);
    dprintf(1, "attached\n");
    const auto read_on = [](void* memory) {
        for (;; nap(millisecond))
            HOLDS(memory, page, 1);
    };
    EQ(fault_of(read_on, seen), SIGBUS);
    NO_WRITE(seen + 3 * MiB);
}
