#pragma once

#include <unistd.h>

namespace nagi::ihk {

// Gives processes that are on their way out the time to go.
template <class Condition> bool comes_true(Condition condition, unsigned seconds = 1)
{
    constexpr unsigned rounds_per_second = 20;
    for (unsigned round = 0; round < seconds * rounds_per_second; round++) {
        if (condition())
            return true;
        usleep(1'000'000 / rounds_per_second);
    }
    return condition();
}

} // namespace nagi::ihk
