#include "arch/x86_64/lwk/machine_check.h"

#include <utility>

#include "base/atomic.h"

namespace nagi::arch {
namespace {

constexpr uint32_t capabilities_msr = 0x179, core_status_msr = 0x17a;

unsigned bank_count()
{
    return boot_record->machine.error_traits != 0 ? read_msr(capabilities_msr) & 0xff : 0;
}
uint32_t status_msr(unsigned bank) { return nagi_status_register(bank, boot_record->machine.error_traits); }

void read_bank(unsigned bank, nagi_hardware_error& error)
{
    constexpr uint64_t has_syndrome = uint64_t{1} << 53;
    const uint32_t first = status_msr(bank);
    const uint64_t status = error.status = read_msr(first);
    const bool is_scalable =
        status & NAGI_BANK_VALID && boot_record->machine.error_traits & NAGI_ERRORS_SCALABLE;
    error.bank = bank;
    error.address = status & NAGI_BANK_HAS_ADDRESS ? read_msr(first + 1) : 0;
    error.details = status & NAGI_BANK_HAS_DETAILS ? read_msr(first + 2) : 0;
    error.unit = is_scalable ? read_msr(first + 4) : 0;
    error.syndrome = is_scalable && status & has_syndrome ? read_msr(first + 5) : 0;
}

// A machine check may interrupt this, and then takes the next slot.
bool publish(nagi_error_log& log, nagi_hardware_error error)
{
    nagi_hardware_error& slot = log.slots[std::atomic_ref(log.next)++ % NAGI_ERROR_SLOTS];
    if (load_acquire(slot.status) != 0)
        return false;
    const auto status = std::exchange(error.status, 0);
    slot = error;
    store_release(slot.status, status);
    return true;
}

// A corrupt context stays in its bank, for Linux's cores and the next boot to find.
nagi_harm take_error(nagi_core_record& record, unsigned bank, nagi_hardware_error& error)
{
    read_bank(bank, error);
    const nagi_harm harm = nagi_harm_of(&error, boot_record->machine.error_traits);
    if (harm > NAGI_HARM_ANOTHERS && publish(record.errors, error) &&
        !nagi_harms_whole_machine(&error, boot_record->machine.error_traits))
        write_msr(status_msr(bank), 0);
    return harm;
}

} // namespace

Damage take_machine_check(nagi_core_record& record, const Registers& registers)
{
    nagi_hardware_error error{};
    error.core_status = read_msr(core_status_msr);
    error.code_segment = registers.cs;
    error.instruction = registers.rip;

    Damage damage{.can_resume = (error.core_status & NAGI_CORE_CAN_RESUME) != 0};
    for (unsigned bank = 0, count = bank_count(); bank < count; bank++) {
        const nagi_harm harm = take_error(record, bank, error);
        damage.harm = std::max(damage.harm, harm);
        if (harm == NAGI_HARM_CONSUMED && damage.page == PhysAddr{})
            damage.page = PhysAddr{nagi_bad_page_of(&error, boot_record->machine.error_traits)};
    }
    write_msr(core_status_msr, 0);
    return damage;
}

void look_for_errors(nagi_core_record& record)
{
    nagi_hardware_error error{};
    for (unsigned bank = 0, count = bank_count(); bank < count; bank++) {
        // An urgent error belongs to its exception, which may be about to run on another core.
        error.status = read_msr(status_msr(bank));
        error.core_status = NAGI_CORE_IN_CHECK;
        const bool is_urgent = nagi_harm_of(&error, boot_record->machine.error_traits) >= NAGI_HARM_CONSUMED;
        error.core_status = 0;
        if (!is_urgent)
            take_error(record, bank, error);
    }
}

} // namespace nagi::arch
