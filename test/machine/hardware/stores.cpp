// With -fno-inline-atomics the compiler calls these functions for every atomic operation.
//
// A buffered store reaches memory at once, so that its actor's plain reads find it. The buffer keeps what was
// there before, and that is what other actors' atomic loads get until the store is due.
#include <algorithm>
#include <utility>
#include <vector>

#include "test/machine/hardware/memory.h"
#include "test/machine/hardware/scheduler.h"

extern "C" const char etext[], end[];

namespace sim {
namespace {

constexpr size_t most_buffered = 16;

struct Store {
    Actor* actor;
    const void* address;
    uint64_t before;
    Time due;
};

std::vector<Store> buffered; // Oldest first.
std::vector<Actor*> watchers;
Time delay;
const void* last_loaded;

// The LWK has no heap of the host's. What lies there, such as a shared pointer's count, is the scenario's.
bool is_the_machines(const void* address)
{
    return reinterpret_cast<uint64_t>(address) - memory_base < memory_and_tables_size ||
           (address >= etext && address < end);
}

// Another's write takes the cache line, and each actor's stores stay in order.
void make_way_for_write(const void* address)
{
    const auto found = std::ranges::find(buffered, address, &Store::address);
    if (found != buffered.end() && found->actor != running)
        std::erase_if(buffered, [owner = found->actor](const Store& store) { return store.actor == owner; });
}

// A watcher must find what woke it.
void tell_watchers(const void* address)
{
    for (Actor* watcher : watchers) {
        if (watcher->watched == address) {
            drain_stores();
            wake(*watcher);
        }
    }
}

template <class T> T shared_load(const T* address, const void* place)
{
    if (!is_the_machines(address))
        return *address;
    step(place);
    if (running && std::exchange(last_loaded, address) == address)
        hurry();
    while (!buffered.empty() && buffered.front().due <= now())
        buffered.erase(buffered.begin());
    const auto found = std::ranges::find(buffered, address, &Store::address);
    return found != buffered.end() && found->actor != running ? found->before : *address;
}

template <class T, class Change> T shared_update(T* address, const void* place, Change change)
{
    if (!is_the_machines(address))
        return std::exchange(*address, change(*address));
    step(place);
    drain_stores();
    make_way_for_write(address);
    const T before = std::exchange(*address, change(*address));
    tell_watchers(address);
    return before;
}

template <class T> void shared_store(T* address, T value, int order, const void* place)
{
    if (order == __ATOMIC_SEQ_CST || delay == 0) {
        shared_update(address, place, [&](T) { return value; });
        return;
    }
    step(place);
    make_way_for_write(address);
    if (buffered.size() == most_buffered)
        buffered.erase(buffered.begin());
    buffered.push_back({running, address, std::exchange(*address, value), now() + delay});
    tell_watchers(address);
}

template <class T> bool compare_exchange(T* address, T* expected, T value, const void* place)
{
    const T wanted = *expected;
    *expected = shared_update(address, place, [&](T old) { return old == wanted ? value : old; });
    return *expected == wanted;
}

} // namespace

void drain_stores()
{
    std::erase_if(buffered, [](const Store& store) { return store.actor == running; });
}

void choose_store_delays()
{
    buffered.clear();
    delay = one_in(3) ? 0 : microsecond << below(9);
}

void watch(const void* address)
{
    running->watched = address;
    std::erase(watchers, running);
    if (address)
        watchers.push_back(running);
}

} // namespace sim

// The names are the compiler's own, so only the assembler may define them.
#define DEFINE(Result, name, size, parameters, ...)                                                          \
    Result name##_##size parameters asm("__atomic_" #name "_" #size);                                        \
    Result name##_##size parameters                                                                          \
    {                                                                                                        \
        const void* const place = __builtin_return_address(0);                                               \
        return __VA_ARGS__;                                                                                  \
    }

#define DEFINE_UPDATE(T, name, size, ...)                                                                    \
    DEFINE(T, name, size, (T * address, T value, int),                                                       \
           sim::shared_update(address, place, [&]([[maybe_unused]] T old) -> T { return __VA_ARGS__; }))

#define DEFINE_ALL(T, size)                                                                                  \
    DEFINE(T, load, size, (const T* address, int), sim::shared_load(address, place))                         \
    DEFINE(void, store, size, (T * address, T value, int order),                                             \
           sim::shared_store(address, value, order, place))                                                  \
    DEFINE(bool, compare_exchange, size, (T * address, T * expected, T value, int, int),                     \
           sim::compare_exchange(address, expected, value, place))                                           \
    DEFINE_UPDATE(T, exchange, size, value)                                                                  \
    DEFINE_UPDATE(T, fetch_add, size, old + value)                                                           \
    DEFINE_UPDATE(T, fetch_sub, size, old - value)                                                           \
    DEFINE_UPDATE(T, fetch_and, size, old& value)                                                            \
    DEFINE_UPDATE(T, fetch_or, size, old | value)

DEFINE_ALL(uint8_t, 1)
DEFINE_ALL(uint16_t, 2)
DEFINE_ALL(uint32_t, 4)
DEFINE_ALL(uint64_t, 8)
