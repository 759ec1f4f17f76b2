// How a shadow serves the requests of ihk/abi/request.h. Each returns the answer's result.
#pragma once

#include "mcexec/proxy/shadow/shadow.h"

namespace nagi {

// A shadow does this for the rest of its life, from the request that it holds.
[[noreturn]] void serve_requests(Shadow& shadow);

long serve_forward(Shadow& shadow, const nagi_request& call);
long serve_clone(Shadow& parent, int supervisor = 0); // The child dies with its supervisor.
long serve_execute(Shadow& shadow, const nagi_request& request);
long control_device(Shadow& shadow, const nagi_request& call);
long command_adapter_for_card(Shadow& shadow, const nagi_request& call);
long open_perf_event(Shadow& shadow, const nagi_request& call);
long serve_userfaultfd(Shadow& shadow, const nagi_request& call, unsigned flags_index);
long serve_filter(uint32_t flags, uint64_t address, size_t length);
long serve_trace(const nagi_request& call, const nagi_trace& outcome);

// utility.cpp. The first two return only if they fail, and otherwise serve the requests that follow.
long prepare_utility(Shadow& shadow, bool is_first);
long run_on_linux(Shadow& shadow, const nagi_request& request);
long recall(const nagi_request& request);

// memory.cpp
long map_mirror(uint64_t start, size_t size, uint64_t rights, uint64_t flags, int file, uint64_t offset);
long serve_map(const nagi_request& request);
long serve_segment_size(int id);
long serve_set_policy(int mode, uint64_t nodes);
// For a card, whose node means nothing to Linux: the launcher's policy stays, if it has set one.
void keep_own_policy();
long serve_weights(std::span<__u8> weights);
long serve_pid_of(int pidfd);
long serve_find_peer(Shadow& shadow, int pid);

} // namespace nagi
