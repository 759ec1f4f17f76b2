// Owners for what the operating system gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "comm/llc/support/error.h"

namespace nagi::llc {

inline const size_t page_size = sysconf(_SC_PAGESIZE);

constexpr size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }
inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
template <class T = std::byte> T* pointer_to(uintptr_t address) { return reinterpret_cast<T*>(address); }

// Never 0.
uint64_t random_word();

class Descriptor {
public:
    Descriptor(int number, const char* doing) : number_(number) { check(number >= 0, doing); }
    Descriptor(const Descriptor&) = delete;
    ~Descriptor() { close(number_); }
    operator int() const { return number_; }

private:
    int number_;
};

struct Unmap {
    template <class T> void operator()(T* object) const { munmap(object, sizeof(T)); }
};

template <class T> using Mapped = std::unique_ptr<T, Unmap>;

template <class T> Mapped<T> map_object(int flags, int file = -1, size_t offset = 0)
{
    void* const start =
        mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, flags, file, static_cast<off_t>(offset));
    check(start != MAP_FAILED, "map memory");
    return Mapped<T>(static_cast<T*>(start));
}

// It keeps off the program's cores, except on a card, and takes none of its signals.
class UtilityThread {
public:
    UtilityThread(const char* name, std::function<void()> work);
    UtilityThread(const UtilityThread&) = delete;
    ~UtilityThread() { pthread_join(thread_, nullptr); }

private:
    const char* name_;
    std::function<void()> work_;
    pthread_t thread_{};
};

} // namespace nagi::llc
