// A case is the attacher. Its owners come from a server, which may run on the other kernel, or in another
// job:
//
//   attaching --role serve SOCKET &
//   NAGI_OWNERS=SOCKET attaching
#pragma once

#include "test/guest/behaviour/support.h"

#include <xpmem.h>

// Of all that the caller has.
xpmem_segid_t offer_all(long mode = 0600);
xpmem_apid_t get(xpmem_segid_t segment, int flags = XPMEM_RDWR);

// These take the owner's address, in a segment that starts at 0.
void* try_to_attach(xpmem_apid_t permit, const void* address, size_t size, void* place = nullptr);
char* attach(xpmem_apid_t permit, const void* address, size_t size);

// A new process, which has offered all its memory. It ends with the case.
class Owner {
public:
    Owner();

    // Has the owner run the body, with copies of what it captures.
    template <class Body> auto run(Body body) const
    {
        start_running(body);
        if constexpr (std::is_void_v<decltype(body())>)
            result();
        else
            return (decltype(body()))result();
    }

    template <class Body> void start_running(Body body) const
    {
        static_assert(std::is_trivially_copyable_v<Body> && sizeof body <= sizeof(Order::captures));
        const Code code = [](void* stored) {
            Body& copy = *static_cast<Body*>(stored);
            if constexpr (std::is_void_v<decltype(copy())>)
                return copy(), 0L;
            else
                return (long)copy();
        };
        send(code, &body, sizeof body);
    }
    long result() const;

    // Private memory that holds the pattern, and starts at a large page.
    char* map_filled(size_t size, uint64_t seed) const;
    char* attach(const void* address, size_t size) const { return ::attach(permit, address, size); }

    // Returns once the process has been reaped.
    void kill() const;

    [[noreturn]] static void serve(const char* path);
    static inline int client; // The owner's end of the socket.

    int socket;
    pid_t pid;
    xpmem_segid_t segment;
    xpmem_apid_t permit;

private:
    using Code = long (*)(void*);
    struct Order {
        intptr_t code; // From that of serve(), since the two processes load the program at other addresses.
        alignas(16) char captures[96];
    };
    void send(Code code, const void* captures, size_t size) const;
};

// Fails unless an access there raises SIGBUS, which names the address.
void check_bus_error(Place place, char* address, bool writes);
#define NO_READ(address) check_bus_error(HERE(#address), address, false)
#define NO_WRITE(address) check_bus_error(HERE(#address), address, true)

inline volatile uint64_t& word_at(char* address) { return *reinterpret_cast<uint64_t*>(address); }
