#pragma once

#include <deque>

#include "ihk/abi/boot.h"
#include "test/machine/hardware/counters.h"
#include "test/machine/hardware/mmu.h"
#include "test/machine/hardware/scheduler.h"

namespace nagi::arch {
struct CpuState;
class Context;
} // namespace nagi::arch

namespace sim {

struct Core {
    enum Interrupt : uint8_t { FromCore = 1 << 0, FromLinux = 1 << 1, FromCounter = 1 << 2 };

    void interrupt(Interrupt kind);

    // Enters the LWK for one interrupt, if any is pending. The program may be on another core afterwards.
    bool take_interrupt(bool from_program);
    void halt();
    void expect_no_spin_lock() const;

    Actor* actor = nullptr;
    nagi::arch::CpuState* state = nullptr;
    nagi::arch::Context* context = nullptr; // Null in the idle loop.
    Mmu mmu;
    Counters counters;
    Time timer = never;
    unsigned pending = 0;
    int spin_locks = 0;
    uint32_t key_rights = 0, restrictions = 0;
};

inline std::deque<Core> cores;
inline Core& this_core() { return *static_cast<Core*>(running->core); }

// Starts the LWK as the driver would, and returns when it runs.
struct Shape {
    unsigned cores = 3;
    unsigned nodes = 1;
    size_t mebibytes = 64;
    bool is_card = false; // Linux's files then count as moved to it, unless they say otherwise.
};
void boot(const Shape& shape);

// With no program alive, gives the cores other features.
void choose_features();

std::string kernel_log();

// What the LWK's interrupts and its panic lead to.
inline std::function<void(unsigned core)> on_doorbell;
inline std::function<void()> on_panic;

} // namespace sim
