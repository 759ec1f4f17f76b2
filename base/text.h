#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>

namespace nagi {

struct Hex {
    uint64_t value;
    int width = 1;
};

// Builds a line on the stack. What does not fit is dropped.
template <size_t Capacity> class Text {
public:
    Text() { buffer_[0] = '\0'; }

    Text& operator<<(char letter)
    {
        if (size_ + 1 < Capacity) {
            buffer_[size_++] = letter;
            buffer_[size_] = '\0';
        }
        return *this;
    }

    Text& operator<<(std::string_view words)
    {
        for (const char letter : words)
            *this << letter;
        return *this;
    }

    Text& operator<<(Hex number) { return digits(number.value, 16, number.width); }

    template <std::integral T> Text& operator<<(T number)
    {
        const auto bits = static_cast<uint64_t>(number);
        if constexpr (std::signed_integral<T>) {
            if (number < 0)
                return (*this << '-').digits(-bits, 10, 1);
        }
        return digits(bits, 10, 1);
    }

    const char* c_str() const { return buffer_.data(); }
    std::string_view view() const { return {buffer_.data(), size_}; }

private:
    Text& digits(uint64_t number, unsigned base, int width)
    {
        if (number >= base || width > 1)
            digits(number / base, base, width - 1);
        return *this << "0123456789abcdef"[number % base];
    }

    std::array<char, Capacity> buffer_;
    size_t size_ = 0;
};

} // namespace nagi
