// libihk fails by throwing: the C interface returns the number, and the commands print the sentence.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace nagi::ihk {

class Error : public std::runtime_error {
public:
    template <class... Parts>
    Error(int number, fmt::format_string<Parts...> format, Parts&&... parts)
        : runtime_error(fmt::format(format, std::forward<Parts>(parts)...)), number_(number)
    {
    }

    int number() const { return number_; }

private:
    int number_;
};

// For a call that sets errno: "cannot open /dev/mcd0: Permission denied".
inline void check(bool done, std::string_view verb, std::string_view object)
{
    if (const int number = errno; !done)
        throw Error(number, "cannot {} {}: {}", verb, object, std::strerror(number));
}

// An instance, a card or the driver, may go away while we look.
template <class Look> void unless_gone(Look look)
{
    try {
        look();
    } catch (const Error& error) {
        if (error.number() != ENOENT)
            throw;
    }
}

} // namespace nagi::ihk
