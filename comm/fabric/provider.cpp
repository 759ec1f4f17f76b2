// What libfabric finds when it loads the library. Every program that uses libfabric comes here, so nothing of
// LLC runs before an endpoint is opened.
#include "comm/fabric/provider.h"

#include "comm/fabric/fabric.h"
#include "comm/fabric/info.h"

namespace nagi::fabric {

fi_provider provider{
    .version = FI_VERSION(1, 0),
    .fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
    .name = provider_name,
    .getinfo = get_info,
    .fabric = Fabric::open<fi_fabric_attr>,
};

} // namespace nagi::fabric

fi_provider* fi_prov_ini() { return &nagi::fabric::provider; }
