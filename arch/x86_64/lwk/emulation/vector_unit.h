// A program's vector registers, as XSAVE lays them out. Reading them so needs no instruction that the
// processor may lack.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nagi::arch {

struct VectorLayout {
    enum Component : uint8_t { X87, Sse, Avx, Masks = 5, UpperHalves, UpperRegisters };
    static constexpr size_t control_offset = 24, header_offset = 512, first_free_offset = 576;

    struct Place {
        uint32_t offset, size;
        bool is_aligned; // To 64 bytes, in the compact form.
    };

    static VectorLayout probe(uint32_t enabled); // As in XCR0.

    uint64_t enabled = 0;
    std::array<Place, 32> places{};
};

class VectorUnit {
public:
    using Vector = std::array<std::byte, 64>;

    explicit VectorUnit(const VectorLayout& its_layout) : layout(its_layout) {}

    // Brings those components of the image up to date. The other functions read no others.
    void take_image(uint64_t components)
    {
        taken_ = components & layout.enabled;
        image_ = save(taken_);
    }
    void take_registers();

    const std::byte* image() const { return image_; }
    uint64_t in_use() const;  // The others are as a program finds them at its start.
    uint32_t control() const; // MXCSR
    Vector vector(unsigned number) const;
    uint64_t mask(unsigned number) const;
    void keep_of_mask(unsigned number, uint64_t bits);

    const VectorLayout& layout;

protected:
    ~VectorUnit() = default;

    virtual std::byte* save(uint64_t components) = 0;
    virtual void load(uint64_t components) = 0;

private:
    void read(VectorLayout::Component component, unsigned number, void* to, size_t size) const;

    std::byte* image_ = nullptr;
    uint64_t taken_ = 0;
};

} // namespace nagi::arch
