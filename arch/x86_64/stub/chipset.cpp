#include "arch/x86_64/stub/chipset.h"

#include "arch/x86_64/stub/machine.h"
#include "arch/x86_64/stub/sleep.h"

namespace nagi::stub {
namespace {

// On the first bus.
class PciDevice {
public:
    static constexpr unsigned slots = 32;
    enum Register : uint8_t { Identity = 0, Command = 4, FirstBar = 0x10, Capabilities = 0x34 };

    explicit PciDevice(unsigned slot) : slot_(slot) {}

    uint32_t read(unsigned offset) const
    {
        select(offset);
        return read_port(data_port);
    }

    void write(unsigned offset, uint32_t value) const
    {
        select(offset);
        write_port(data_port, value);
    }

    uint32_t bar(unsigned number) const { return read(FirstBar + 4 * number) & ~bar_flags; }
    uint64_t wide_bar(unsigned number) const
    {
        return read_pair(FirstBar + 4 * number) & ~uint64_t{bar_flags};
    }

    // The device must not be decoding addresses.
    uint64_t wide_bar_size(unsigned number) const
    {
        const unsigned offset = FirstBar + 4 * number;
        const uint64_t kept = read_pair(offset);
        write_pair(offset, ~0ULL);
        const uint64_t size = -wide_bar(number);
        write_pair(offset, kept);
        return size;
    }

    // Zero if it has none.
    unsigned find_capability(uint8_t id) const
    {
        unsigned offset = read(Capabilities) & 0xfc;
        while (offset != 0 && (read(offset) & 0xff) != id)
            offset = read(offset) >> 8 & 0xfc;
        return offset;
    }

private:
    static constexpr uint16_t address_port = 0xcf8, data_port = 0xcfc;
    static constexpr uint32_t bar_flags = 0xf;

    void select(unsigned offset) const { write_port(address_port, 1U << 31 | slot_ << 11 | offset); }
    uint64_t read_pair(unsigned offset) const { return uint64_t{read(offset + 4)} << 32 | read(offset); }

    void write_pair(unsigned offset, uint64_t value) const
    {
        write(offset, value);
        write(offset + 4, value >> 32);
    }

    unsigned slot_;
};

struct Instant {
    uint64_t cycles;
    uint32_t ticks;
};

// The machine can be held up at any time, so the quickest of many readings counts.
Instant read_both_counters(uint16_t timer_port)
{
    Instant best{};
    uint64_t shortest = ~0ULL;
    for (int round = 0; round < 100; round++) {
        const uint64_t before = cycles();
        const uint32_t ticks = read_port(timer_port);
        if (const uint64_t span = cycles() - before; span < shortest) {
            shortest = span;
            best = {before + span / 2, ticks};
        }
    }
    return best;
}

void route_doorbell(const PciDevice& device, unsigned number, uint32_t apic_id, uint8_t vector)
{
    struct Message {
        uint32_t address, upper_address, data, is_masked;
    };
    auto& message = at<volatile Message>(device.bar(NAGI_IVSHMEM_VECTORS) + number * sizeof(Message));
    message.address = apic::base | apic_id << 12;
    message.upper_address = 0;
    message.data = vector;
    message.is_masked = 0;
}

bool connect(const PciDevice& device, nagi_stub_facts& facts)
{
    constexpr uint8_t msi_x = 0x11;
    constexpr uint32_t decodes_memory = 1 << 1, is_master = 1 << 2, msi_x_enabled = 1U << 31;
    const unsigned capability = device.find_capability(msi_x);
    if (capability == 0)
        return false;
    const uint32_t last_vector = device.read(capability) >> 16 & 0x7ff;
    facts.core_count = last_vector;
    facts.first_hardware_id = apic::first_core_id;

    device.write(PciDevice::Command, 0);
    facts.crossing = {.linux_start = device.wide_bar(NAGI_IVSHMEM_APERTURE),
                      .linux_size = device.wide_bar_size(NAGI_IVSHMEM_APERTURE),
                      .doorbell_register = device.bar(NAGI_IVSHMEM_REGISTERS) + NAGI_IVSHMEM_DOORBELL};
    device.write(PciDevice::Command, decodes_memory | is_master);

    // None is ever masked, for it would then keep an interrupt for the next boot.
    device.write(capability, msi_x_enabled);
    for (unsigned core = 0; core < facts.core_count; core++)
        route_doorbell(device, core, apic::first_core_id + core, NAGI_VECTOR_CHANNEL);
    route_doorbell(device, last_vector, apic::warden_id, wake_up_vector);
    return true;
}

} // namespace

// Against ACPI's timer, whose ports the bridge to the legacy devices names.
uint32_t measure_cycles_khz()
{
    constexpr unsigned legacy_bridge = 31, acpi_ports = 0x40, timer_offset = 8;
    constexpr uint64_t timer_hz = 3'579'545, timer_mask = 0xff'ffff;
    const uint16_t port = (PciDevice(legacy_bridge).read(acpi_ports) & 0xff80) + timer_offset;
    const Instant first = read_both_counters(port);
    while (((read_port(port) - first.ticks) & timer_mask) < timer_hz / 20)
        relax();
    const Instant last = read_both_counters(port);
    return (last.cycles - first.cycles) * timer_hz / ((last.ticks - first.ticks) & timer_mask) / 1000;
}

bool connect_to_host(nagi_stub_facts& facts)
{
    for (unsigned slot = 0; slot < PciDevice::slots; slot++) {
        const PciDevice device(slot);
        if (device.read(PciDevice::Identity) == (NAGI_IVSHMEM_DEVICE << 16 | NAGI_IVSHMEM_VENDOR))
            return connect(device, facts);
    }
    return false;
}

} // namespace nagi::stub
