// Where C's arrays and error numbers meet the library's lists and exceptions.
#pragma once

#include <ihklib.h>

#include <csignal>
#include <span>
#include <type_traits>

#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"
#include "ihk/lib/pool.h"

namespace nagi::ihk {

// A caller's handler must not cut a reservation short. A signal that would kill the caller still does.
class HandlersBlocked {
public:
    HandlersBlocked();
    HandlersBlocked(const HandlersBlocked&) = delete;
    ~HandlersBlocked();

private:
    sigset_t old_mask_{};
};

// Call it from a catch block. Returns minus the errno.
int report_failure(const char* function) noexcept;

template <class Work> int guarded(Work work, const char* caller = __builtin_FUNCTION())
{
    try {
        if constexpr (std::is_void_v<decltype(work())>)
            return work(), 0;
        else
            return static_cast<int>(work());
    } catch (...) {
        return report_failure(caller);
    }
}

template <class Item> std::span<Item> checked_array(Item* items, int count, int most)
{
    if (count < 0 || count > most)
        throw Error(EINVAL, "a count of {} is not between 0 and {}", count, most);
    if (!items && count > 0)
        throw Error(EFAULT, "the array is null");
    return {items, static_cast<size_t>(count)};
}

template <class Item, class List, class Convert>
void copy_out(const List& list, Item* items, int count, Convert convert)
{
    if (!items && count > 0)
        throw Error(EFAULT, "the array is null");
    if (count != std::ssize(list))
        throw Error(EINVAL, "there are {} items, not {}", list.size(), count);
    for (const auto& item : list)
        *items++ = convert(item);
}

void copy_out(const CpuList& numbers, int* items, int count);
void copy_out(const Chunks& chunks, ihk_mem_chunk* items, int count);

CpuList cpus_from(const int* cpus, int count);
nagi_amounts amounts_from(const ihk_mem_chunk* chunks, int count);
// A first size of -1UL covers every node.
nagi_amounts amounts_to_release(const ihk_mem_chunk* chunks, int count);

void set_reservation_option(int key, int value);
// It uses up the options that were set.
void reserve_memory(const Pool& pool, const nagi_amounts& amounts);
void set_kargs_with_hidos(const Instance& instance, const char* arguments);

} // namespace nagi::ihk
