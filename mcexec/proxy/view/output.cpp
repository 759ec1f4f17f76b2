#include "mcexec/proxy/view/output.h"

#include "mcexec/linux/calls.h"

namespace nagi::view {

Output& Output::operator<<(char letter)
{
    if (held_ == buffer_.size())
        flush();
    buffer_[held_++] = letter;
    column_ = letter == '\n' ? 0 : column_ + 1;
    return *this;
}

Output& Output::operator<<(string_view text)
{
    for (const char letter : text)
        *this << letter;
    return *this;
}

void Output::end_line_with(string_view text)
{
    while (!text.empty()) {
        if (held_ == buffer_.size())
            flush();
        const string_view part = take_bytes(text, buffer_.size() - held_);
        __builtin_memcpy(&buffer_[held_], part.data(), part.size());
        held_ += part.size();
    }
    *this << '\n';
}

Output& Output::pad_to(size_t column)
{
    while (column_ < column)
        *this << ' ';
    return *this;
}

Output& Output::align_right(uint64_t number, size_t column)
{
    Text<24> digits;
    digits << number;
    return pad_to(column - std::min(column, digits.view().size())) << digits.view();
}

long Output::finish()
{
    flush();
    return result_;
}

void Output::flush()
{
    string_view left(buffer_.data(), std::exchange(held_, 0));
    if (result_ >= 0 && result_ + left.size() > limit_)
        result_ = -EFBIG;
    while (result_ >= 0 && !left.empty()) {
        const long written = linux_call(SYS_write, descriptor_, left.data(), left.size());
        result_ = written < 0 ? written : result_ + written;
        take_bytes(left, std::max(written, 0L));
    }
}

} // namespace nagi::view
