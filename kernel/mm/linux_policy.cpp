#include "kernel/mm/linux_policy.h"

#include "kernel/mm/address_space.h"
#include "kernel/offload/offload.h"

namespace nagi {

void tell_policy(Thread& self)
{
    const unsigned node = Core::current().record().node;
    self.node_known_to_linux = static_cast<int>(node);
    if (boot_record->linux_nodes < 2)
        return;
    const Policy& policy = self.policy;
    const bool chooses_here =
        policy.nodes == 0 ||
        (!policy.interleaves() && (policy.nodes & node_bit(node)) && !std::has_single_bit(policy.nodes));
    std::ignore = offload::ask(self, NAGI_SET_POLICY,
                               {chooses_here ? uint32_t{MPOL_PREFERRED} : policy.mode,
                                chooses_here ? node_bit(node) : policy.nodes});
}

Result<void> fetch_weights(Thread& self)
{
    TRY(offload::ask(self, NAGI_GET_WEIGHTS));
    self.space().job().cores.for_each([&](unsigned cpu) {
        std::ranges::copy(self.mailbox.payload.weights, Core::with_cpu(cpu)->node_weights.begin());
    });
    return {};
}

} // namespace nagi
