// VFIO counts the memory that a program registers together with the pages that the proxy has locked for
// silence. The limit is the program's, so those locks give way.
#include <linux/ioctl.h>
#include <linux/userfaultfd.h>
#include <linux/vfio.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "mcexec/proxy/requests/requests.h"

namespace nagi {
namespace {

void lift_own_locks(Shadow& shadow)
{
    const nagi_regions& batch = shadow.payload().regions;
    for (uint64_t address = 0; shadow.inquire(0, NAGI_INQUIRE_REGIONS, address) == 0 && batch.count != 0;) {
        for (const nagi_segment& region : std::span(batch.regions, batch.count)) {
            if ((region.flags & (NAGI_REGION_MIRROR | NAGI_REGION_LOCKED)) == NAGI_REGION_MIRROR)
                linux_call(SYS_munlock, region.start, region.end - region.start);
            address = region.end;
        }
    }
}

} // namespace

long control_device(Shadow& shadow, const nagi_request& call)
{
    if (static_cast<uint32_t>(call.args[1]) == USERFAULTFD_IOC_NEW)
        return serve_userfaultfd(shadow, call, 2);
    if (static_cast<uint32_t>(call.args[1]) == RDMA_VERBS_IOCTL && (job_flags & NAGI_JOB_ON_CARD))
        return command_adapter_for_card(shadow, call);
    const long result = shadow.forward(call);
    if (result != -ENOMEM || static_cast<uint32_t>(call.args[1]) != VFIO_IOMMU_MAP_DMA)
        return result;
    lift_own_locks(shadow);
    return shadow.forward(call);
}

} // namespace nagi
