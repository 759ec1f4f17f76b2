#include "arch/arm64/lwk/errors.h"

#include "base/atomic.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

// Zero if the program cannot read it.
uint64_t frame_at(uint64_t address)
{
    constexpr uint64_t has_failed = 1, frame_bits = 0xffff'ffff'f000;
    asm volatile("at s1e0r, %0; isb" : : "r"(address));
    const uint64_t result = READ_REGISTER("par_el1");
    return result & has_failed ? 0 : result & frame_bits;
}

} // namespace

void note_external_abort(const Registers& registers)
{
    const Syndrome syndrome{registers.syndrome};
    nagi_error_log& log = this_cpu().record->errors;
    nagi_hardware_error& slot = log.slots[log.next % NAGI_ERROR_SLOTS];
    if (!syndrome.is_external_abort() || load_acquire(slot.status) != 0)
        return;
    slot.address = syndrome.bits & Syndrome::lacks_address ? 0 : frame_at(registers.fault_address);
    store_release(slot.status, syndrome.bits | NAGI_ERROR_PENDING);
    store_release(log.next, log.next + 1);
}

} // namespace nagi::arch
