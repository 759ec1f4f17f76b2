// How a scene tells emulator.py what to run. A scene describes one outcome that must be impossible.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {
void stage_share(const char* name, const volatile void* variable, size_t size);
void stage_thread(const char* name, void (*main)(), const void* own_state);
void stage_read(const volatile void* variable, uint64_t value);
void stage_end(const void* variable, uint64_t value);
void stage_pause(); // As at a YIELD or a WFI, the next thread gets a turn.
}

// Its body runs first, and is not recorded. Then its threads take turns, in the order in which it named them.
#define SCENE(name) extern "C" void scene_##name()

// Only accesses to these reach herd7, and all barriers.
#define SHARE(variable) stage_share(#variable, &(variable), sizeof(variable))

// The calling thread's loads of the variable give that value, whatever the others have stored.
template <class T> void reads(const T& variable, uint64_t value) { stage_read(&variable, value); }

// The variable has that value once all stores have arrived.
template <class T> void ends(const T& variable, uint64_t value) { stage_end(&variable, value); }

// Stands for whatever a protocol protects.
inline volatile uint32_t data;

inline void write_data() { data = 1; }

inline void miss_data()
{
    reads(data, 0);
    [[maybe_unused]] const uint32_t found = data;
}
