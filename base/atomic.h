// Atomic access to the plain fields that the LWK shares with Linux and with the hardware.
#pragma once

#include <atomic>
#include <type_traits>

namespace nagi {

// It also stays behind an earlier exchange. That costs nothing more, but for a mere acquire a compiler may
// choose arm64's LDAPR, which does not.
template <class T> T load_acquire(const T& field) { return __atomic_load_n(&field, __ATOMIC_SEQ_CST); }

template <class T> void store_release(T& field, std::type_identity_t<T> value)
{
    __atomic_store_n(&field, value, __ATOMIC_RELEASE);
}

// Earlier stores are seen before later ones. On arm64 not even an exchange sees to that.
inline void order_stores() { std::atomic_thread_fence(std::memory_order_release); }

} // namespace nagi
