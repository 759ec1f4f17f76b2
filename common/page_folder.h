#pragma once

#include <string>

#include "ihk/abi/page.h"

namespace nagi {

// Where the LWK's image and the proxy for the running Linux lie, below lib/nagi/.
inline std::string page_folder()
{
    return NAGI_PAGE_SIZE == 4096 ? "" : std::to_string(NAGI_PAGE_SIZE >> 10) + "k/";
}

} // namespace nagi
