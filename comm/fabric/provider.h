#pragma once

#include <rdma/fabric.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

namespace nagi::fabric {

// Of the provider, and of its one fabric and one domain.
constexpr char provider_name[] = "llc";

extern fi_provider provider;

} // namespace nagi::fabric

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini();
