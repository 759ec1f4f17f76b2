#include "comm/fabric/refusal.h"

#include <llc.h>

#include <cstdio>

#include "comm/fabric/provider.h"

namespace nagi::fabric {

void refuse(int code, const char* why)
{
    FI_WARN(&provider, FI_LOG_CORE, "%s\n", why);
    throw Refusal{code};
}

void refuse_for_llc(int result) { refuse(code_of(result), llc_error()); }

int code_of(int llc_result)
{
    switch (-llc_result) {
    case EPIPE:
        return FI_ECONNRESET;
    case EMSGSIZE:
        return FI_ETRUNC;
    default:
        return -llc_result;
    }
}

const char* describe_error(int error, char* text, size_t room)
{
    if (!text || room == 0)
        return fi_strerror(error);
    std::snprintf(text, room, "%s", fi_strerror(error));
    return text;
}

} // namespace nagi::fabric
