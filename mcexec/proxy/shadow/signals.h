// The proxy has one handler, wherever the program has any. It holds one signal at a time, with all others
// blocked, until the LWK takes it. It also catches the signals that would dump core, to prepare the dump.
#pragma once

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

// For a process with no handlers, and with all signals blocked.
void catch_core_signals();

// See enum nagi_operation.
long set_action(int signal, uint64_t handler, uint64_t flags);
long take_signal(Shadow& shadow);
long put_back(const nagi_signal& signal);
long die_of(const nagi_signal& signal);

// Returns the mask that was in force. The driver puts the thread's back with each answer.
uint64_t set_signal_mask(uint64_t mask);

[[noreturn]] void kill_process();

} // namespace nagi
