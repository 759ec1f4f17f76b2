// A thread's part in ptrace. Linux stops the shadow, and the driver shows the tracer this thread in its
// place.
#pragma once

#include <optional>

#include "base/address.h"
#include "base/result.h"

namespace nagi {

class Thread;

// A call that ended although a tracer saw it as interrupted. It must not be made again when the tracer
// puts back what it saw.
struct UnseenResult {
    UserAddr stack_pointer;
    unsigned number;
    long result;
};

namespace tracer {

// These give the result of a call that is not to be made. The tracer may have changed one that is.
std::optional<Result<long>> begin_call(Thread& self);
std::optional<Result<long>> show_filtered_call(Thread& self);

// Puts the outcome into the registers.
void end_call(Thread& self, Result<long> outcome);

// Once the registers are those of a new program.
void show_start(Thread& self);

// Raises what a single step ends with, if the tracer has asked for one.
void end_step(Thread& self, int code);

// Takes the tracer's registers, once it is known whether a handler is to run.
void obey(Thread& self);

} // namespace tracer
} // namespace nagi
