// The LWK has no defence against speculative execution, so it holds one user's data at a time.
#pragma once

namespace nagi {

// Leaves nothing of the last user's in the free memory or in a core. Every core gets the order at once, and
// none has a thread.
void change_hands(bool wipe_unused_memory);

} // namespace nagi
