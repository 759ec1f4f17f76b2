// Random system calls, with arguments that are nearly right.
#pragma once

#include "test/guest/safety/random.h"

// Addresses point in here. Its first pages hold records for the calls to read.
constexpr uint64_t playground = 1024 * GiB, playground_size = 6 * MiB, records_size = 16 * KiB;
constexpr int scratch_file = 50;

struct RandomCall {
    long number;
    uint64_t arguments[6];
};

RandomCall choose_call();
void fill_records(uint64_t* records);

// Uses no thread-local storage. Whatever a clone creates ends at once, without touching its stack.
long make_call(const RandomCall& call);
