#include "comm/llc/verbs/host_buffer.h"

#include "comm/llc/support/card.h"
#include "comm/llc/verbs/trial.h"

namespace nagi::llc {

HostBuffer::HostBuffer(Pins& pins, Adapter& first_adapter, const Settings& settings)
    : pins_(pins), first_adapter_(first_adapter)
{
    facts_.least_size = is_on_card ? settings.least_buffered.value_or(0) : no_size;
}

void HostBuffer::prepare()
{
    is_prepared_ = true;
    try {
        slots_ = map_object<Slots>(MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE);
        pin_ = pins_.for_buffers(range_of(slots_.get(), sizeof(Slots)));
        check(pin_ != nullptr, "register a buffer on the host");
        if (facts_.least_size == 0)
            facts_.least_size = find_crossover(time_sends(first_adapter_, *slots_, *pin_));
    } catch (const Error& error) {
        facts_.least_size = no_size;
        facts_.failure = error.result();
    }
    if (facts_.least_size == no_size) {
        pin_.reset();
        slots_.reset();
        return;
    }
    for (Slot& slot : *slots_)
        give(slot);
}

HostBuffer::Slot* HostBuffer::fill_slot(Bytes data)
{
    if (free_.empty())
        return nullptr;
    Slot* const slot = free_.back();
    free_.pop_back();
    copy_to_host(slot, data);
    facts_.bytes += data.size();
    return slot;
}

} // namespace nagi::llc
