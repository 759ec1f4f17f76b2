#include "test/unit/emulation/forms.h"

#include <cstring>

namespace nagi::arch::rig {
namespace {

// Prefixes, and what would enter Linux or load a segment.
bool may_be_tried(const Form& form)
{
    using namespace std::string_view_literals;
    const std::string_view plain =
                               "\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\x8e\xc4\xc5\xcd\xd5\xf0\xf2\xf3"sv,
                           escaped = "\x05\x34\x38\x3a\xa1\xa9\xb2\xb4\xb5"sv;
    if (form.encoding != Instruction::Legacy || form.map > Instruction::After0f)
        return true;
    if (form.map == Instruction::After0f)
        return escaped.find(static_cast<char>(form.opcode)) == escaped.npos;
    return plain.find(static_cast<char>(form.opcode)) == plain.npos && (form.opcode & 0xf0) != 0x40;
}

bool is_store(const Form& form)
{
    Filling filling;
    if (form.encoding == Instruction::Legacy && form.map == Instruction::Plain &&
        (form.opcode & 0xfc) == 0xa0) {
        Code code = encode(form, filling);
        code.resize(code.size() - 2);
        for (unsigned index = 0; index < 8; index++)
            code.push_back(data_address >> 8 * index);
        return writes_data(code, plain_state());
    }
    filling.rest.resize(9);
    return writes_data(encode(form, filling), plain_state());
}

// Only the first two maps have opcodes that share a number.
void try_legacy_forms(Form form, std::vector<Form>& found)
{
    for (unsigned choice = 0; choice < (form.map <= Instruction::After0f ? 8 : 1); choice++) {
        form.variant = choice;
        if (!is_store(form))
            continue;
        for (unsigned other = 0; other < 4; other++) {
            Form kin = form;
            kin.is_wide = other & 1;
            kin.is_locked = other & 2;
            if (is_store(kin))
                found.push_back(kin);
        }
    }
}

void try_vector_forms(Form form, std::vector<Form>& found)
{
    const bool is_evex = form.encoding == Instruction::Evex;
    form.variant = 3;
    for (unsigned choice = 0; choice < (is_evex ? 12 : 4); choice++) {
        form.is_wide = choice & 1;
        form.is_masked = is_evex && (choice & 2);
        form.length = choice >> (is_evex ? 2 : 1);
        if (is_store(form))
            found.push_back(form);
    }
}

std::vector<Form> find_stores()
{
    std::vector<Form> found;
    for (const auto encoding : {Instruction::Legacy, Instruction::Vex, Instruction::Evex}) {
        if (encoding == Instruction::Evex && !(layout().enabled >> VectorLayout::Masks & 1))
            continue;
        for (unsigned number = encoding == Instruction::Legacy ? 0 : 1024; number < 4096; number++) {
            Form form{};
            form.encoding = encoding;
            form.map = number / 1024;
            form.opcode = number / 4;
            form.selector = number % 4;
            form.names_memory = form.map != Instruction::After0f || form.opcode != 0xf7;
            if (may_be_tried(form))
                (encoding == Instruction::Legacy ? try_legacy_forms : try_vector_forms)(form, found);
        }
    }
    return found;
}

void add_legacy_prefixes(Code& code, const Form& form, const Filling& filling)
{
    constexpr std::array<uint8_t, 4> selectors{0, 0x66, 0xf3, 0xf2};
    if (form.is_locked)
        code.push_back(0xf0);
    if (form.selector != 0)
        code.push_back(selectors[form.selector]);
    if (form.is_wide || filling.has_rex)
        code.push_back(0x40 | form.is_wide << 3 | (filling.extensions & 7));
    if (form.map != Instruction::Plain)
        code.push_back(0x0f);
    if (form.map > Instruction::After0f)
        code.push_back(form.map == Instruction::After0f38 ? 0x38 : 0x3a);
}

} // namespace

std::string Form::name() const
{
    constexpr std::array encodings{"", "vex.", "evex."};
    constexpr std::array maps{"", "0f.", "0f38.", "0f3a."};
    constexpr std::string_view digits = "0123456789abcdef";
    return std::string(encodings[encoding]) + maps[map] + digits[opcode / 16] + digits[opcode % 16];
}

Code encode(const Form& form, const Filling& filling)
{
    Code code = filling.prefixes;
    const auto add = [&](auto... bytes) { (code.push_back(bytes), ...); };
    const unsigned inverted = ~filling.extensions, first = inverted << 5 | form.map,
                   second = form.is_wide << 7 | (~filling.third & 15) << 3 | form.selector;
    if (form.encoding == Instruction::Legacy)
        add_legacy_prefixes(code, form, filling);
    else if (form.encoding == Instruction::Evex)
        add(0x62, first | (inverted & 16), second | 4,
            form.length << 5 | (inverted & 8) | (form.is_masked ? filling.mask : 0));
    else if ((first & 0x7f) == 0x61 && !form.is_wide && !filling.has_rex)
        add(0xc5, (first & 0x80) | second | form.length << 2);
    else
        add(0xc4, first, second | form.length << 2);
    add(form.opcode, (form.names_memory ? filling.mode : 3) << 6 | form.variant << 3 | filling.base);
    code.insert(code.end(), filling.rest.begin(), filling.rest.end());
    return code;
}

const State& plain_state()
{
    static const State plain = [] {
        State state{};
        state.general.fill(data_address + page_size);
        state.general[Rax] |= 3;
        state.general[Rsi] = 0;
        state.flags = trap_flag;
        const auto put = [&](size_t offset, auto value) {
            std::memcpy(&state.vectors[offset], &value, sizeof value);
        };
        put(0, uint16_t{0x37f});
        put(VectorLayout::control_offset, 0x1f80);
        put(VectorLayout::header_offset, layout().enabled);
        for (const unsigned signs : {0, 4})
            put(layout().places[VectorLayout::Sse].offset + 16 * signs, ~__uint128_t{0});
        if (layout().enabled >> VectorLayout::Masks & 1)
            put(layout().places[VectorLayout::Masks].offset + 8, ~uint64_t{0});
        return state;
    }();
    return plain;
}

const std::vector<Form>& stores()
{
    static const std::vector<Form> found = find_stores();
    return found;
}

} // namespace nagi::arch::rig
