// An instruction names its system register, so one of a numbered set takes an instruction for each number.
#pragma once

#include <cstdint>
#include <utility>

namespace nagi::arch {

// Calls `access` with `number` as a template argument, if that is below `count`.
template <unsigned count, class Access> void with_constant(unsigned number, Access access)
{
    [&]<unsigned... each>(std::integer_sequence<unsigned, each...>)
    {
        ((number == each ? access.template operator()<each>() : void()), ...);
    }
    (std::make_integer_sequence<unsigned, count>());
}

} // namespace nagi::arch
