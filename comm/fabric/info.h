#pragma once

#include <rdma/fabric.h>

namespace nagi::fabric {

// What in the hints the provider cannot give, or null.
const char* find_unmet(const fi_info& hints);

int get_info(uint32_t version, const char* node, const char* service, uint64_t flags, const fi_info* hints,
             fi_info** info);

} // namespace nagi::fabric
