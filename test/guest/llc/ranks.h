// Runs a case as several processes, each with a context that has them all as peers.
#pragma once

#include <utility>

#include <llc.h>

#include "test/guest/behaviour/support.h"

void check_result(Place place, long got, long wanted);
#define WORKS(call) check_result(HERE(#call), call, 0)
#define GIVES(call, error) check_result(HERE(#call), call, -(error))

// Of this process.
extern llc_context* llc;
extern int me, ranks;

void enter(int count);
void leave();

template <class Body> void with_ranks(int count, Body body)
{
    enter(count);
    body();
    leave();
}

// The other ranks no longer wait for this one.
void write_off();
[[noreturn]] void die();

// A barrier that does not go through LLC, and so does none of its work.
void meet();

// Waits in the same way.
#define IDLE_UNTIL(condition)                                                                                \
    while (!(condition))                                                                                     \
    nap(millisecond / 4)

// Rank `owner` registers the memory. All get the key.
llc_key publish(int owner, void* start, size_t size, unsigned flags = 0, llc_region** region = nullptr);

char* filled(size_t size, uint64_t seed);
// As HOLDS, for any size.
bool holds(const char* memory, size_t size, uint64_t seed);

llc_counters counters();
llc_host_buffer host_buffer();
bool is_on_card();
bool uses_network();

// On each side of every size at which the library changes its way.
inline constexpr size_t sizes[] = {0,    1,    7,    8,        16,      17,        256,      257,
                                   4095, 4096, 4097, 64 * KiB, 100'001, 128 * KiB, MiB + 123};
