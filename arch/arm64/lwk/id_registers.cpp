#include "arch/arm64/lwk/id_registers.h"

#include "kernel/hal/boot.h"
#include "kernel/hal/processor.h"

namespace nagi::arch {
namespace {

template <unsigned... shifts> constexpr uint64_t fields = ((uint64_t{0xf} << shifts) | ...);

constexpr unsigned id_register(unsigned crm, unsigned op2) { return register_code(3, 0, 0, crm, op2); }

// Linux shows these to 64-bit programs too.
uint64_t aarch32_register(unsigned code)
{
    const bool shows_more = boot_record->machine.shows_isar6 != 0;
    switch (code) {
    case id_register(2, 5):
        return READ_REGISTER("id_isar5_el1") & fields<4, 8, 12, 16>;
    case id_register(2, 7):
        return shows_more ? READ_REGISTER("s3_0_c0_c2_7") & fields<4, 8, 12, 20, 24> : 0;
    case id_register(3, 0):
        return READ_REGISTER("mvfr0_el1") & fields<8>;
    case id_register(3, 1):
        return READ_REGISTER("mvfr1_el1") & (fields<8, 12, 16, 28> | (shows_more ? fields<20, 24> : 0));
    case id_register(3, 4):
        return shows_more ? READ_REGISTER("s3_0_c0_c3_4") & fields<4> : 0;
    default:
        return 0;
    }
}

// A program sees only the fields that concern it, and of those only what the LWK offers. A few of the others
// read as the least that a processor can have.
uint64_t feature_register(unsigned code)
{
    constexpr unsigned also_aarch32 = 2;
    const nagi_id_registers& id = boot_record->machine.id;
    const auto only_with = [](bool offered, uint64_t shown) { return offered ? shown : 0; };
    const bool has_sve = features.longest_vector != 0, has_keys = features.pointer_authentication;
    switch (code) {
    case id_register(4, 0):
        return 0x11 | (id.pfr0 & (fields<16, 20, 48> | only_with(has_sve, fields<32>)));
    case id_register(4, 1):
        return id.pfr1 & (fields<4> | only_with(features.branch_targets, fields<0>));
    case id_register(4, 4):
        return id.zfr0 & only_with(has_sve, fields<0, 4, 16, 20, 24, 32, 40, 44, 52, 56>);
    case id_register(5, 0):
        return 6;
    case id_register(6, 0):
        return id.isar0 & fields<4, 8, 12, 16, 20, 28, 32, 36, 40, 44, 48, 52, 60>;
    case id_register(6, 1):
        return id.isar1 &
               (fields<0, 12, 16, 20, 32, 36, 44, 48, 52> | only_with(has_keys, fields<4, 8, 24, 28>));
    case id_register(6, 2):
        return id.isar2 & (fields<0, 4, 20, 48, 52, 56> | only_with(has_keys, fields<8, 12>));
    case id_register(7, 0):
        return 0x111'ff00'0000 | (id.mmfr0 & fields<60>);
    case id_register(7, 1):
        return id.mmfr1 & fields<44>;
    case id_register(7, 2):
        return id.mmfr2 & fields<32>;
    default:
        return field_at(id.pfr0, 0) == also_aarch32 ? aarch32_register(code) : 0;
    }
}

} // namespace

std::optional<uint64_t> read_for_program(unsigned code)
{
    constexpr unsigned model = id_register(0, 0), affinity = id_register(0, 5), revision = id_register(0, 6),
                       cache_type = register_code(3, 3, 0, 0, 1);
    switch (code) {
    case model:
        return READ_REGISTER("midr_el1");
    case affinity:
        return uint64_t{1} << 31;
    case revision:
        return 0;
    case cache_type:
        return boot_record->machine.program_ctr;
    default:
        if (code < id_register(2, 0) || code > id_register(7, 7))
            return std::nullopt;
        return feature_register(code);
    }
}

} // namespace nagi::arch
