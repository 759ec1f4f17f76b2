#include "comm/fabric/fabric.h"

#include <strings.h>

#include <span>

#include "comm/fabric/domain.h"
#include "comm/fabric/event_queue.h"
#include "comm/fabric/provider.h"

namespace nagi::fabric {
namespace {

int try_wait(fid_fabric*, fid_t* objects, int count)
{
    return answer([&] {
        for (fid_t object : std::span(objects, count)) {
            require(object->fclass == FI_CLASS_EQ, FI_EINVAL, "only an event queue has a file to wait on");
            if (!EventQueue::of(object).is_empty())
                return -FI_EAGAIN;
        }
        return 0;
    });
}

fi_ops_fabric fabric_calls{
    .size = sizeof(fi_ops_fabric),
    .domain = Domain::open_in<Fabric>,
    .passive_ep = absent,
    .eq_open = EventQueue::open_in<Fabric>,
    .wait_open = absent,
    .trywait = try_wait,
};

} // namespace

Fabric::Fabric(const fi_fabric_attr& attributes)
{
    require(strcasecmp(attributes.name, provider_name) == 0, FI_ENODATA, "the only fabric is llc");
    ops = &fabric_calls;
}

} // namespace nagi::fabric
