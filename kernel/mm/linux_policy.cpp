#include "kernel/mm/linux_policy.h"

#include "kernel/mm/address_space.h"

namespace nagi {

void tell_policy(MemoryTask& self)
{
    const unsigned node = MemoryCore::current().record().node;
    self.node_known_to_linux = static_cast<int>(node);
    if (boot_record->linux_nodes < 2 || is_on_card()) // A card's node is none of Linux's.
        return;
    const Policy& policy = self.policy;
    const bool chooses_here =
        policy.nodes == 0 ||
        (!policy.interleaves() && (policy.nodes & node_bit(node)) && !std::has_single_bit(policy.nodes));
    std::ignore = self.ask(NAGI_SET_POLICY, {chooses_here ? uint32_t{MPOL_PREFERRED} : policy.mode,
                                             chooses_here ? node_bit(node) : policy.nodes});
}

Result<void> fetch_weights(MemoryTask& self)
{
    const auto weights = TRY(self.fetch_weights());
    self.job().cores.for_each([&](unsigned cpu) { MemoryCore::with_cpu(cpu)->node_weights = weights; });
    return {};
}

} // namespace nagi
