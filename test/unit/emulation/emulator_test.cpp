#include <gmock/gmock.h>

#include <cstring>
#include <map>
#include <set>

#include "arch/x86_64/lwk/emulation/arithmetic.h"
#include "arch/x86_64/registers.h"
#include "test/unit/emulation/forms.h"
#include "test/unit/kernel/seeds.h"

namespace nagi::arch::rig {
namespace {

std::string as_text(const Code& code)
{
    std::ostringstream text;
    for (const unsigned byte : code)
        text << std::hex << byte / 16 << byte % 16 << ' ';
    return text.str();
}

bool is_string(const Form& form)
{
    return std::set<std::string>{"a4", "a5", "aa", "ab"}.contains(form.name());
}

// The stores that the emulator knows, by name. Strings have a test of their own.
const std::vector<std::vector<Form>>& known_forms()
{
    static const auto all = [] {
        std::map<std::string, std::vector<Form>> by_name;
        for (const Form& form : stores()) {
            State state = plain_state();
            const bool has_variants =
                form.opcode >= 0x80 && form.encoding == Instruction::Legacy &&
                (form.map == Instruction::Plain || form.opcode == 0xae || form.opcode == 0xc7);
            if (run_in_emulator(encode(form, {.prefixes{}, .rest = Code(9)}), state) != Errno::NotSupported &&
                !is_string(form))
                by_name[form.name() + char('0' + has_variants * form.variant)].push_back(form);
        }
        std::vector<std::vector<Form>> groups;
        for (auto& [name, forms] : by_name)
            groups.push_back(std::move(forms));
        return groups;
    }();
    return all;
}

// The processor may set an undefined flag otherwise for a register than for memory.
uint64_t defined_flags(const Instruction& instruction)
{
    constexpr uint64_t adjust = 1 << 4, all = NAGI_FLAGS_OF_A_PROGRAM & ~flag::resume;
    const std::set<unsigned> bit_tests{0x1ab, 0x1b3, 0x1bb, 0x1ba},
        long_shifts{0xc0, 0xc1, 0xd2, 0xd3, 0x1a4, 0x1a5, 0x1ac, 0x1ad};
    const unsigned opcode = instruction.map << 8 | instruction.opcode;
    if (bit_tests.contains(opcode))
        return all & ~(adjust | flag::overflow | flag::sign | flag::parity);
    if (long_shifts.contains(opcode))
        return all & ~(adjust | flag::overflow);
    return (opcode & ~1U) == 0xd0 ? all & ~adjust : all;
}

// SHLD has none for more bits than there are, and a processor may or may not save what is not in use.
bool has_defined_result(const Instruction& instruction, const State& state)
{
    if (instruction.encoding != Instruction::Legacy || instruction.map != Instruction::After0f)
        return true;
    if ((instruction.opcode & 0xf6) == 0xa4 && instruction.operand_size() == 2)
        return !((instruction.opcode & 1 ? state.general[Rcx] : instruction.immediate) & 16);
    return instruction.opcode != 0xae || instruction.variant() != 6 ||
           std::to_integer<uint8_t>(state.vectors[VectorLayout::header_offset]) == layout().enabled;
}

// What a store can change: the x87 unit, but for where it was last used, and the masks.
std::vector<std::byte> changing_vectors(const State& state)
{
    const auto& image = state.vectors;
    const auto is_used = [&](unsigned component) {
        return (image[VectorLayout::header_offset] >> component & std::byte{1}) != std::byte{};
    };
    std::vector<std::byte> bytes(5 + 64);
    if (is_used(VectorLayout::X87))
        std::copy_n(image.begin(), 5, bytes.begin());
    else
        bytes[0] = std::byte{0x7f}, bytes[1] = std::byte{3};
    if (is_used(VectorLayout::Masks))
        std::copy_n(&image[layout().places[VectorLayout::Masks].offset], 64, &bytes[5]);
    return bytes;
}

void expect_same(const Code& code, const State& emulated, const State& real)
{
    const uint64_t defined = defined_flags(Instruction::decode(code).value_or(Instruction{}));
    SCOPED_TRACE(as_text(code));
    EXPECT_EQ(emulated.rip, real.rip);
    EXPECT_EQ(emulated.general, real.general);
    EXPECT_EQ(emulated.flags & defined, real.flags & defined);
    EXPECT_EQ(changing_vectors(emulated), changing_vectors(real));
    if (std::memcmp(&emulated.data, &real.data, data_size) != 0)
        ADD_FAILURE() << "the data differs at "
                      << std::ranges::mismatch(emulated.data, real.data).in1 - emulated.data.begin();
}

class EmulatorTest : public Seeded {
protected:
    uint64_t any() { return below(~uint64_t{0}); }
    int64_t small() { return static_cast<int64_t>(below(64)) - 32; }

    // Often aligned, and often at the end of a page.
    uint64_t pointer()
    {
        const uint64_t offset = below(2) ? below(page_size) : page_size - below(70);
        return data_address + page_size + align_down(offset, below(2) ? 64 : size_t{1} << below(4));
    }

    uint64_t value(uint64_t segment_base)
    {
        const std::array<uint64_t, 8> choices{pointer() - segment_base,
                                              pointer() - segment_base,
                                              pointer(),
                                              pointer() | any() << 32,
                                              0,
                                              uint64_t(small()),
                                              any(),
                                              any()};
        return choices[below(choices.size())];
    }

    void SetUp() override
    {
        for (size_t offset = 0; offset < data_size; offset += 8)
            put(&start_.data[offset], below(2) ? any() : small());
    }

    static void put(void* to, auto number) { std::memcpy(to, &number, sizeof number); }

    void choose_vectors()
    {
        std::byte* const image = start_.vectors.data();
        const unsigned kind = below(3);
        for (size_t offset = 0; offset < 2688; offset += 8)
            put(image + offset, kind == 0 ? any() : kind == 1 ? small() : uint32_t(small()) | small() << 32);
        std::memset(image, 0, 32);
        std::memset(image + VectorLayout::header_offset, 0, 64);
        const uint16_t masks = below(4) ? 0x3f : below(64);
        put(image, static_cast<uint16_t>(masks | 0x340 | below(4) << 10));
        put(image + 2, static_cast<uint16_t>(below(8) << 11));
        put(image + 4, static_cast<uint8_t>(below(8) ? 0xff : any()));
        put(image + VectorLayout::control_offset, static_cast<uint32_t>(0x1f80 | below(4) << 13));
        if (below(4))
            put(image + 32, static_cast<long double>(small()) * below(1 << 20) / 7);
        put(image + VectorLayout::header_offset, layout().enabled & (below(8) ? ~uint64_t{0} : any()));
        settle_vectors(start_);
    }

    void choose_flags(bool steps) { start_.flags = (any() & 0xcd5) | 0x202 | (steps ? trap_flag : 0); }

    Code choose_prefixes()
    {
        Code prefixes;
        for (const uint8_t prefix : {0x2e, 0x67, below(2) ? 0x64 : 0x65}) {
            if (below(6) == 0)
                prefixes.push_back(prefix);
        }
        return prefixes;
    }

    Code choose_code(Form form)
    {
        const bool has_third =
            form.name() == "vex.0f38.2e" || form.name() == "vex.0f38.2f" || form.name() == "vex.0f38.8e";
        if (form.encoding != Instruction::Legacy && form.opcode != 0xae)
            form.variant = below(8);
        Filling filling{choose_prefixes(),
                        uint8_t(below(32)),
                        below(2) != 0,
                        uint8_t(has_third ? below(16) : 0),
                        uint8_t(1 + below(7)),
                        uint8_t(below(3)),
                        uint8_t(below(2) ? 4 : below(8)),
                        {}};
        if (filling.base == 4)
            filling.rest.push_back(any());
        const std::array<uint64_t, 5> distances{uint64_t(small()), 64 * below(3), pointer(),
                                                pointer() - code_address, any()};
        const uint64_t distance = distances[below(distances.size())];
        for (unsigned index = 0; index < 12; index++)
            filling.rest.push_back(index < 4 ? distance >> 8 * index : any());
        Code code = encode(form, filling);
        if (form.name() == "a2" || form.name() == "a3")
            put(&code[code.size() - filling.rest.size() - 1], pointer());
        code.resize(std::min(code.size(), Instruction::longest));
        return code;
    }

    // Some of the registers are made to match the operand, so that a comparison can succeed.
    void choose_registers(const Instruction& instruction)
    {
        for (uint64_t& content : start_.general)
            content = value(base_of(instruction.segment));
        const uint64_t offset = base_of(instruction.segment) - data_address +
                                instruction.offset(start_.general, code_address + instruction.length);
        if (offset < data_size - 16 && below(2)) {
            std::memcpy(&start_.general[Rax], &start_.data[offset], 8);
            std::memcpy(&start_.general[Rdx], &start_.data[offset + (instruction.is_wide ? 8 : 4)], 8);
        }
        if (instruction.map == Instruction::After0f &&
            (instruction.opcode == 0xae || instruction.opcode == 0xc7) && instruction.variant() >= 4)
            start_.general[Rax] &= layout().enabled, start_.general[Rdx] = 0;
    }

    // Gives the instruction, unless its random operands were of no use.
    std::optional<Instruction> compare_once(const Form& form)
    {
        const Code code = choose_code(form);
        const auto instruction = Instruction::decode(code);
        if (!instruction)
            return std::nullopt;
        choose_flags(true);
        choose_registers(*instruction);
        if (!has_defined_result(*instruction, start_))
            return std::nullopt;
        State emulated = start_;
        if (run_in_emulator(code, emulated) != Errno::None) {
            EXPECT_TRUE(emulated.general == start_.general && emulated.flags == start_.flags)
                << as_text(code);
            return std::nullopt;
        }
        State real = start_;
        run_on_processor(code, real);
        if (real.rip == code_address) // It has refused them, for instance as not aligned.
            return std::nullopt;
        expect_same(code, emulated, real);
        return instruction;
    }

    State start_;
};

// No compiler or library uses these on shared memory: ENTER, far calls, stores of segments, of MMX and of the
// system's registers, the 16-bit forms of calls and of the x87 settings, VCVTPS2PH, MOVDIRI and its kin.
TEST(Emulator, KnowsAllStoresOfThisProcessorButTheRareOnes)
{
    const std::set<std::string> rare{"8c",      "c8",      "0f.00",   "0f.01",       "0f.a0",       "0f.a8",
                                     "0f38.f8", "0f38.f9", "0f38.fc", "vex.0f3a.1d", "evex.0f3a.1d"};
    const std::set<std::string> of_mmx{"0f.7e", "0f.7f", "0f.e7", "0f.f7"},
        short_ones{"d9", "dd", "df", "e8", "ff"};
    std::set<std::string> unknown;
    for (const Form& form : stores()) {
        State state = plain_state();
        const std::string name = form.name();
        const bool is_new = name.starts_with("vex.0f38.e") || name == "vex.0f38.4b"; // CMPccXADD, TILESTORED
        if (run_in_emulator(encode(form, {.prefixes{}, .rest = Code(9)}), state) == Errno::NotSupported &&
            !rare.contains(name) && !is_new &&
            !(form.selector == Instruction::None && of_mmx.contains(name)) &&
            !(form.selector == Instruction::With66 && short_ones.contains(name)) &&
            !(name == "ff" && form.variant == 3))
            unknown.insert(name + ": " + as_text(encode(form, {})));
    }
    EXPECT_GT(stores().size(), 1000);
    EXPECT_THAT(unknown, testing::IsEmpty());
}

TEST_P(EmulatorTest, DoesWhatTheProcessorDoes)
{
    constexpr int wanted = 3, most_attempts = 1000 * wanted;
    for (const std::vector<Form>& group : known_forms()) {
        int compared = 0;
        for (int attempt = 0; attempt < most_attempts && compared < wanted; attempt++) {
            if (attempt % 16 == 0)
                choose_vectors();
            compared += compare_once(group[below(group.size())]).has_value();
        }
        EXPECT_EQ(compared, wanted) << group[0].name();
    }
}

// A wrong address would mostly miss the data, and so never be compared.
TEST_P(EmulatorTest, FindsEachFormOfAddress)
{
    Form move{};
    move.opcode = 0x89;
    move.names_memory = true;
    choose_vectors();
    std::set<std::string> missing{"relative", "absolute", "scaled", "near", "fs", "gs", "32 bits"};
    for (int attempt = 0; attempt < 20'000 && !missing.empty(); attempt++) {
        const auto found = compare_once(move);
        if (!found)
            continue;
        missing.erase(found->is_relative ? "relative"
                      : !found->base     ? "absolute"
                      : found->scale     ? "scaled"
                                         : "");
        missing.erase(std::array{"", "fs", "gs"}[found->segment]);
        missing.erase(found->has_short_addresses ? "32 bits" : found->has_short_displacement ? "near" : "");
    }
    EXPECT_THAT(missing, testing::IsEmpty());
}

TEST_P(EmulatorTest, CopiesAndFillsAsTheProcessorDoes)
{
    choose_vectors();
    for (int compared = 0; compared < 150;) {
        Code code = choose_prefixes();
        for (const uint8_t prefix : {0xf3, 0x66, 0x48}) {
            if (below(4) < (prefix == 0xf3 ? 3 : 1))
                code.push_back(prefix);
        }
        code.push_back(std::array{0xa4, 0xa5, 0xaa, 0xab}[below(4)]);
        choose_flags(below(8) == 0);
        General& general = start_.general;
        general[Rax] = any();
        general[Rcx] = 1 + below(below(2) ? 20 : below(2) ? 1500 : 17'000);
        general[Rdi] = pointer() + below(3) * page_size;
        general[Rsi] = below(2) ? pointer() : general[Rdi] + small();
        general[Rsi] -= base_of(Instruction::decode(code).value_or(Instruction{}).segment);
        State emulated = start_, real = start_;
        if (run_in_emulator(code, emulated) != Errno::None)
            continue;
        run_on_processor(code, real);
        expect_same(code, emulated, real);
        compared++;
    }
}

TEST_P(EmulatorTest, SurvivesAnyBytes)
{
    for (int round = 0; round < 1000; round++) {
        Code code = choose_code(stores()[below(stores().size())]);
        for (int change = below(3); change >= 0; change--)
            code[below(std::min<size_t>(code.size(), 6))] = any();
        code.resize(code.size() - below(2) * below(code.size()));
        const Instruction instruction = Instruction::decode(code).value_or(Instruction{});
        ASSERT_LE(instruction.length, code.size());
        if (round % 50 == 0)
            choose_vectors();
        choose_flags(true);
        choose_registers(instruction);
        State state = start_;
        run_in_emulator(code, state);
    }
}

RUN_WITH_SEEDS(EmulatorTest);

TEST(Emulator, StopsAStringAtAFaultWithItsProgressKept)
{
    State state = plain_state();
    state.flags = 0;
    state.general[Rax] = 0x55;
    state.general[Rcx] = 100;
    state.general[Rdi] = data_address + data_size - 83;
    EXPECT_EQ(run_in_emulator({0xf3, 0x48, 0xab}, state), Errno::Fault) << "rep stosq";
    EXPECT_EQ(state.rip, code_address);
    EXPECT_EQ(state.general[Rcx], 90);
    EXPECT_EQ(state.general[Rdi], data_address + data_size - 3);
    EXPECT_EQ(state.data[data_size - 11], std::byte{0x55});
    EXPECT_EQ(state.data[data_size - 3], std::byte{0});
}

TEST(Emulator, KeepsTheX87StackAfterAFault)
{
    State state = plain_state();
    state.general[Rbx] = data_address + data_size - 4;
    const State before = state;
    EXPECT_EQ(run_in_emulator({0xdd, 0x1b}, state), Errno::Fault) << "fstpl (%rbx)";
    EXPECT_EQ(changing_vectors(state), changing_vectors(before));
}

TEST(Emulator, LeavesAPendingX87ExceptionToTheProcessor)
{
    State state = plain_state();
    const std::array<uint16_t, 2> invalid_and_unmasked{0x37e, 0x81};
    std::memcpy(&state.vectors, &invalid_and_unmasked, sizeof invalid_and_unmasked);
    EXPECT_EQ(run_in_emulator({0xdd, 0x1b}, state), Errno::Again) << "fstpl (%rbx)";
}

} // namespace
} // namespace nagi::arch::rig
