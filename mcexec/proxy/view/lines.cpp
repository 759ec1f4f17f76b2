#include "mcexec/proxy/view/lines.h"

#include "mcexec/linux/calls.h"

namespace nagi::view {

bool Lines::next()
{
    while (line_goes_on_)
        read_piece();
    return read_piece();
}

void Lines::copy_from(string_view rest, Output& out)
{
    while (line_goes_on_) {
        out << rest;
        read_piece();
        rest = line_;
    }
    out.end_line_with(rest);
}

bool Lines::read_piece()
{
    for (;;) {
        const string_view held = unread_;
        line_ = take_until(unread_, '\n');
        line_goes_on_ = line_.size() == buffer_.size();
        if (line_.size() < held.size() || line_goes_on_)
            return true;
        if (!held.empty())
            __builtin_memmove(buffer_.data(), held.data(), held.size());
        line_ = {buffer_.data(), held.size()};
        const long got = linux_call(SYS_pread64, descriptor_, &buffer_[held.size()],
                                    buffer_.size() - held.size(), offset_);
        if (got <= 0)
            return !held.empty();
        unread_ = {buffer_.data(), held.size() + got};
        offset_ += got;
    }
}

uint64_t find_number(int descriptor, string_view key)
{
    for (Lines lines(descriptor); lines.next();) {
        if (string_view line = lines.line(); take(line, key))
            return number_in(line);
    }
    return 0;
}

} // namespace nagi::view
