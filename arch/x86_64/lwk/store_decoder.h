// Decodes the five instructions that UMIP keeps from programs. Each stores one of the processor's secrets.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

namespace nagi::arch {

struct SecretStore {
    enum Kind : uint8_t { Sldt, Str, Sgdt, Sidt, Smsw };
    enum Segment : uint8_t { Flat, Fs, Gs };

    Kind kind = Sldt;
    uint8_t length = 0;
    uint8_t operand_size = 4;
    std::optional<uint8_t> target_register; // Otherwise it goes to the segment's base plus `offset`.
    Segment segment = Flat;
    uint64_t offset = 0;
};

class StoreDecoder {
public:
    using General = std::array<uint64_t, 16>; // In the order in which instructions number them.

    StoreDecoder(std::span<const uint8_t> code, const General& registers, uint64_t address)
        : code_(code), registers_(registers), address_(address)
    {
    }

    std::optional<SecretStore> decode()
    {
        if (read_prefixes() != 0x0f)
            return std::nullopt;
        const uint8_t group = next(), mode_byte = next();
        const unsigned mode = mode_byte >> 6, operation = mode_byte >> 3 & 7, operand = mode_byte & 7;
        if (group == 0 && operation < 2)
            store_.kind = operation == 0 ? SecretStore::Sldt : SecretStore::Str;
        else if (group == 1 && operation < 2 && mode != 3)
            store_.kind = operation == 0 ? SecretStore::Sgdt : SecretStore::Sidt;
        else if (group == 1 && operation == 4)
            store_.kind = SecretStore::Smsw;
        else
            return std::nullopt;

        if (mode == 3)
            store_.target_register = extended(operand, rex_b);
        else
            store_.offset = read_address(mode, operand) & address_mask_;
        return store_.length <= code_.size() ? std::optional(store_) : std::nullopt;
    }

private:
    static constexpr uint8_t rex_b = 1, rex_x = 2, rex_w = 8;

    uint8_t next() { return store_.length++ < code_.size() ? code_[store_.length - 1] : 0; }
    uint8_t extended(unsigned number, uint8_t bit) const { return number | (rex_ & bit ? 8 : 0); }

    // Returns the byte after them. REX counts only as the last.
    uint8_t read_prefixes()
    {
        for (;;) {
            const uint8_t byte = next();
            if (byte == 0x66)
                store_.operand_size = 2;
            else if (byte == 0x67)
                address_mask_ = 0xffff'ffff;
            else if (byte == 0x64 || byte == 0x65)
                store_.segment = byte == 0x64 ? SecretStore::Fs : SecretStore::Gs;
            else if ((byte & 0xf0) != 0x40 && (byte & 0xe7) != 0x26 && (byte & 0xfe) != 0xf2)
                return store_.operand_size = rex_ & rex_w ? 8 : store_.operand_size, byte;
            rex_ = (byte & 0xf0) == 0x40 ? byte : 0;
        }
    }

    int64_t read_displacement(unsigned size)
    {
        uint32_t value = 0;
        for (unsigned index = 0; index < size; index++)
            value |= uint32_t{next()} << 8 * index;
        return size == 1 ? static_cast<int8_t>(value) : static_cast<int32_t>(value);
    }

    uint64_t read_address(unsigned mode, unsigned base)
    {
        constexpr unsigned has_index = 4, no_base = 5;
        if (mode == 0 && base == no_base) {
            const int64_t distance = read_displacement(4);
            return address_ + store_.length + distance;
        }
        uint64_t sum = 0;
        if (base == has_index) {
            const uint8_t parts = next(), index = extended(parts >> 3 & 7, rex_x);
            sum = index == has_index ? 0 : registers_[index] << (parts >> 6);
            base = parts & 7;
            if (mode == 0 && base == no_base)
                return sum + read_displacement(4);
        }
        return sum + registers_[extended(base, rex_b)] + read_displacement(mode == 2 ? 4 : mode);
    }

    std::span<const uint8_t> code_;
    const General& registers_;
    uint64_t address_;
    SecretStore store_;
    uint8_t rex_ = 0;
    uint64_t address_mask_ = ~uint64_t{0};
};

} // namespace nagi::arch
