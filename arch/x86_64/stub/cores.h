// Starts and stops the cores. If one does not obey, the warden waits for ever, and the driver resets the
// card.
#pragma once

#include <cstdint>

#include "ihk/abi/stub.h"

namespace nagi::stub {

class Cores {
public:
    // Takes them from the firmware.
    explicit Cores(const nagi_stub_facts& facts);

    bool any_runs() const { return running_ != 0; }
    void start(unsigned core, uint64_t boot, unsigned index);
    void alarm() const;
    void stop();

private:
    using Set = uint64_t;
    static_assert(NAGI_STUB_MAX_CORES <= 8 * sizeof(Set));

    void restart(Set cores) const;

    uint32_t cycles_khz_;
    Set running_;
};

} // namespace nagi::stub
