#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include "ihk/abi/page.h"

namespace nagi {

enum class PhysAddr : uint64_t {};
enum class UserAddr : uint64_t {};
enum class FarAddr : uint64_t {}; // In a job's far memory.

template <class T>
concept Address = std::same_as<T, PhysAddr> || std::same_as<T, UserAddr> || std::same_as<T, FarAddr>;

// In the LWK and the proxy these are constant expressions. A command may learn them only as it starts.
inline const size_t page_size = NAGI_PAGE_SIZE;
inline const unsigned page_shift = std::countr_zero(page_size);
constexpr size_t large_page_size = NAGI_LARGE_PAGE_SIZE;
inline const size_t huge_page_size = NAGI_HUGE_PAGE_SIZE;
inline const size_t pages_per_large_page = large_page_size / page_size;

enum class PageSize : uint8_t { Small, Large };
constexpr size_t bytes(PageSize size) { return size == PageSize::Large ? large_page_size : page_size; }

template <Address A> constexpr uint64_t raw(A address) { return static_cast<uint64_t>(address); }
template <Address A> constexpr A operator+(A address, size_t offset) { return A{raw(address) + offset}; }
template <Address A> constexpr A operator-(A address, size_t offset) { return A{raw(address) - offset}; }
template <Address A> constexpr size_t operator-(A high, A low) { return raw(high) - raw(low); }
template <Address A> constexpr A& operator+=(A& address, size_t offset) { return address = address + offset; }

// The unit is a power of two.
template <class T> constexpr T align_down(T value, size_t unit = page_size)
{
    return static_cast<T>(static_cast<uint64_t>(value) & ~(unit - 1));
}
template <class T> constexpr T align_up(T value, size_t unit = page_size)
{
    return align_down(value + (unit - 1), unit);
}
template <class T> constexpr bool is_aligned(T value, size_t unit = page_size)
{
    return align_down(value, unit) == value;
}

struct Range {
    UserAddr start{};
    UserAddr end{};

    static constexpr Range at(UserAddr start, size_t size) { return {start, start + size}; }
    static constexpr Range around(UserAddr inside, size_t unit) { return at(align_down(inside, unit), unit); }

    constexpr size_t size() const { return end - start; }
    constexpr bool empty() const { return start >= end; }
    constexpr bool contains(UserAddr address) const { return start <= address && address < end; }
    constexpr bool contains(Range other) const { return start <= other.start && other.end <= end; }
    constexpr Range operator&(Range other) const
    {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
    constexpr bool operator==(const Range&) const = default;
};

} // namespace nagi
