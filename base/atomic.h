// Atomic access to the plain fields that the LWK shares with Linux and with the hardware.
#pragma once

#include <atomic>
#include <type_traits>

namespace nagi {

template <class T> T load_acquire(const T& field) { return __atomic_load_n(&field, __ATOMIC_ACQUIRE); }

template <class T> void store_release(T& field, std::type_identity_t<T> value)
{
    __atomic_store_n(&field, value, __ATOMIC_RELEASE);
}

} // namespace nagi
