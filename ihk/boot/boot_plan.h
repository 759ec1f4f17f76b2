// What mcreboot.sh is going to boot. Making the plan changes nothing, and finds most mistakes.
#pragma once

#include "ihk/boot/holders.h"
#include "ihk/boot/topology.h"
#include "ihk/lib/instance.h"

namespace nagi::ihk {

struct BootPlan {
    int device = host_device;
    // It may be NAGI_ANY_INSTANCE. Without it, the lowest free one replaces all that the device has.
    std::optional<int> instance;
    CpuList cpus;
    nagi_amounts memory{};
    Routes routes;
    Owner owner;
    std::string image;
    std::string kargs;
    unsigned hang_seconds = 0;
};

// What a boot can use without asking Linux: the pool, and the instances that it replaces.
struct Holdings {
    Indices replaced;
    CpuList cpus;
    nagi_amounts memory{};
};

Holdings find_holdings(const BootPlan& plan);

// Picks the CPUs and the memory that the plan lacks, and checks it against the machine.
void complete(BootPlan& plan, const Holdings& holdings);

// The same for a card, all of which the plan gets by default. `online` are Linux's CPUs.
void complete_for_card(BootPlan& plan, const nagi_device_status& card, const CpuList& online);

// The command that would boot the same partition.
std::string as_command(const BootPlan& plan);

// As for chown: "ana", "1000", "ana:hpc" or ":hpc".
Owner parse_owner(const std::string& text);

void warn_of_split_cores(const Topology& topology, const CpuList& cpus);

} // namespace nagi::ihk
