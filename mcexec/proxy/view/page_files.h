// pagemap and clear_refs, which are not read as one text, so that each read or write needs the LWK's part.
// Their descriptors are marked as they are opened or duplicated. Closing costs nothing: a stale mark goes
// when its number is next read or written.
#pragma once

#include "mcexec/proxy/view/files.h"

namespace nagi::view {

void mark_if_page_file(Shadow& shadow, int descriptor, string_view path);

inline bool is_marked(Shadow& shadow, uint64_t descriptor)
{
    return shadow.process().page_files.has(descriptor);
}

// Makes a call whose result is a descriptor that may be one of these files.
long forward_and_mark(Shadow& shadow, const nagi_request& call);

// For a read or write of any form on a marked descriptor. Gives nothing if that is some other file.
std::optional<long> transfer_page_file(Shadow& shadow, const nagi_request& call);

// Gives nothing for an ioctl that is not PAGEMAP_SCAN on a process of the LWK.
std::optional<long> refuse_page_scan(Shadow& shadow, const nagi_request& call);

} // namespace nagi::view
