// What the measuring tools ask of the CPU itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

#include "arch/arm64/tools/identity.h"

namespace nagi::arch {

// A count that rises at a fixed rate. Unlike clock_gettime(), reading it is never a system call.
inline uint64_t ticks()
{
    uint64_t count = 0;
    // The barrier keeps the read behind the work that it times.
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
}

// No register tells a program of a hypervisor, so this goes by the machine's name in the firmware's tables.
inline bool is_virtual()
{
    constexpr auto signs = std::to_array<std::string_view>(
        {"dummy-virt", "xen", "Xen", "QEMU", "KVM", "Virtual", "VMware", "Google Compute Engine"});
    for (const char* path : {"/sys/firmware/devicetree/base/compatible", "/sys/class/dmi/id/sys_vendor",
                             "/sys/class/dmi/id/product_name"}) {
        std::string name;
        std::getline(std::ifstream(path), name);
        if (std::ranges::any_of(signs, [&](std::string_view sign) { return name.find(sign) != name.npos; }))
            return true;
    }
    return false;
}

// Whether this is QEMU's emulator. It gives itself away only where it imitates no real core.
inline bool is_emulated()
{
    const Identity core = Identity::own();
    return core.maker == 0 && core.part == 'Q';
}

} // namespace nagi::arch
