#pragma once

#include <err.h>
#include <llc.h>

namespace bench {

// Ends the program if a call of LLC's has failed.
inline int checked(int result)
{
    if (result < 0)
        errx(1, "%s", llc_error());
    return result;
}

} // namespace bench
