#include "arch/x86_64/lwk/emulation/vector_unit.h"

#include <cpuid.h>

#include <cstring>

namespace nagi::arch {

using enum VectorLayout::Component;

VectorLayout VectorLayout::probe(uint32_t enabled)
{
    VectorLayout layout;
    layout.enabled = enabled;
    layout.places[Sse] = {160, 256, false};
    for (unsigned component = Avx; component < layout.places.size(); component++) {
        if (!(enabled >> component & 1))
            continue;
        uint32_t size, offset, flags, unused;
        __cpuid_count(0xd, component, size, offset, flags, unused);
        layout.places[component] = {offset, size, (flags & 2) != 0};
    }
    return layout;
}

void VectorUnit::take_registers()
{
    take_image(1 << Sse | 1 << Avx | 1 << Masks | 1 << UpperHalves | 1 << UpperRegisters);
}

uint64_t VectorUnit::in_use() const
{
    uint64_t components;
    std::memcpy(&components, image_ + VectorLayout::header_offset, sizeof components);
    return components & taken_;
}

uint32_t VectorUnit::control() const
{
    uint32_t value;
    std::memcpy(&value, image_ + VectorLayout::control_offset, sizeof value);
    return value;
}

void VectorUnit::read(VectorLayout::Component component, unsigned number, void* to, size_t size) const
{
    if (in_use() >> component & 1)
        std::memcpy(to, image_ + layout.places[component].offset + number * size, size);
}

VectorUnit::Vector VectorUnit::vector(unsigned number) const
{
    Vector bytes{};
    if (number >= 16) {
        read(UpperRegisters, number - 16, bytes.data(), 64);
    } else {
        read(Sse, number, bytes.data(), 16);
        read(Avx, number, &bytes[16], 16);
        read(UpperHalves, number, &bytes[32], 32);
    }
    return bytes;
}

uint64_t VectorUnit::mask(unsigned number) const
{
    uint64_t bits = 0;
    read(Masks, number, &bits, sizeof bits);
    return bits;
}

void VectorUnit::keep_of_mask(unsigned number, uint64_t bits)
{
    if (mask(number) == 0)
        return;
    bits &= mask(number);
    std::memcpy(image_ + layout.places[Masks].offset + number * sizeof bits, &bits, sizeof bits);
    load(1 << Masks);
}

} // namespace nagi::arch
