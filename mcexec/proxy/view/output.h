#pragma once

#include <array>
#include <concepts>

#include "base/text.h"
#include "mcexec/proxy/view/words.h"

namespace nagi::view {

// Writes text to a descriptor. After an error it drops the rest, and finish() tells.
class Output {
public:
    // Stops with EFBIG before it would pass `limit` bytes.
    Output(int descriptor, uint64_t limit) : descriptor_(descriptor), limit_(limit) {}

    Output& operator<<(char letter);
    Output& operator<<(string_view text);
    Output& operator<<(Hex number) { return *this << (Text<24>() << number).view(); }
    template <std::unsigned_integral T> Output& operator<<(T number)
    {
        return *this << (Text<24>() << number).view();
    }

    // Adds a newline too. It need not count columns, which makes it the fast way.
    void end_line_with(string_view text);

    // Adds spaces until the line is so long.
    Output& pad_to(size_t column);

    // Writes a number so that it ends at the column, if it fits.
    Output& align_right(uint64_t number, size_t column);

    size_t column() const { return column_; }

    // Gives up, with minus an errno.
    void fail(long error) { result_ = error; }

    // Returns the size of the whole text, or minus an errno.
    long finish();

private:
    void flush();

    int descriptor_;
    uint64_t limit_;
    long result_ = 0;
    size_t column_ = 0;
    size_t held_ = 0;
    std::array<char, 8192> buffer_;
};

} // namespace nagi::view
