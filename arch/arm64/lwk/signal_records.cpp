#include "arch/arm64/lwk/signal_records.h"

#include <asm/sigcontext.h>

#include <cstring>

#include "arch/arm64/lwk/vectors.h"
#include "kernel/hal/user.h"

namespace nagi::arch::records {
namespace {

using Header = _aarch64_ctx;

// A header of zeros, and its padding.
using End = std::array<uint64_t, 2>;

constexpr size_t usual_room = sizeof(sigcontext::__reserved), most_room = 256 << 10, alignment = 16;
constexpr size_t link_size = sizeof(extra_context) + sizeof(End);

// A switch keeps the length, so this holds across a fault.
unsigned vector_length() { return this_cpu().vector_length; }

size_t sve_size()
{
    return vector_length() != 0
               ? align_up(sizeof(sve_context) + vector_state_size(vector_length()), alignment)
               : 0;
}

size_t size_before_sve(const Context& context)
{
    return sizeof(fpsimd_context) + (context.last_trap.syndrome != 0 ? sizeof(esr_context) : 0);
}

bool needs_more_room(const Context& context)
{
    return size_before_sve(context) + sve_size() > usual_room - link_size;
}

template <class Record> Result<void> append(UserAddr& at, const Record& record)
{
    TRY(UserPtr<Record>(at).write(record));
    at += sizeof record;
    return {};
}

Result<void> append_short_vectors(UserAddr& at)
{
    fpsimd_context record;
    record.head = {FPSIMD_MAGIC, sizeof record};
    record.fpsr = READ_REGISTER("fpsr");
    record.fpcr = READ_REGISTER("fpcr");
    save_short_vectors(record.vregs);
    return append(at, record);
}

Result<void> append_sve_state(UserAddr& at, nagi_vectors& spare)
{
    const UserAddr end = at + sve_size();
    TRY(append(at, sve_context{{SVE_MAGIC, static_cast<uint32_t>(sve_size())},
                               static_cast<uint16_t>(vector_length()),
                               0,
                               {}}));
    const size_t size = vector_state_size(vector_length()), predicate_size = vector_length() / 8;
    if (!is_reachable(at, size) || !copy_vectors_to_program(at))
        return Errno::Fault;
    save_first_fault_register(spare.registers);
    TRY(UserPtr<std::byte>(at + (size - predicate_size)).write_bytes(spare.registers, predicate_size));
    at = end;
    return {};
}

struct Found {
    Range short_vectors, sve;
};

// Gives the room that follows, which must start right behind the end of the first chain.
Result<Range> follow_link(Range link, Range room)
{
    if (link.size() < sizeof(extra_context) || room.end - link.end < sizeof(End))
        return Errno::Invalid;
    const extra_context record = TRY(UserPtr<const extra_context>(link.start).read());
    const uint64_t end = TRY(UserPtr<const uint64_t>(link.end).read());
    const Range more = Range::at(UserAddr{record.datap}, record.size);
    if (end != 0 || more.start != link.end + sizeof(End) || !is_aligned(more.start, alignment) ||
        !is_aligned(more.size(), alignment) || more.end - room.start > most_room)
        return Errno::Invalid;
    return more;
}

Result<void> note_once(Range& noted, Range record)
{
    if (!noted.empty())
        return Errno::Invalid;
    noted = record;
    return {};
}

Result<Found> find(UserAddr start)
{
    Found found;
    Range room = Range::at(start, usual_room);
    for (UserAddr at = start; room.end - at >= sizeof(Header) && is_aligned(at, alignment);) {
        const Header header = TRY(UserPtr<const Header>(at).read());
        const Range record = Range::at(at, header.size);
        if (header.magic == 0 && header.size == 0)
            return found;
        if (header.size < sizeof header || !room.contains(record))
            break;
        at = record.end;
        if (header.magic == FPSIMD_MAGIC) {
            TRY(note_once(found.short_vectors, record));
        } else if (header.magic == SVE_MAGIC && vector_length() != 0) {
            TRY(note_once(found.sve, record));
        } else if (header.magic == EXTRA_MAGIC && room.start == start) {
            room = TRY(follow_link(record, room));
            at = room.start;
        } else if (header.magic != ESR_MAGIC) {
            break;
        }
    }
    return Errno::Invalid;
}

// Returns whether the record has any registers.
Result<bool> load_sve_record(Range record, nagi_vectors& spare)
{
    const size_t bytes = vector_state_size(vector_length());
    if (record.empty())
        return false;
    if (record.size() < sizeof(sve_context))
        return Errno::Invalid;
    const sve_context header = TRY(UserPtr<const sve_context>(record.start).read());
    if (header.vl != vector_length() || (header.flags & SVE_SIG_FLAG_SM))
        return Errno::Invalid;
    if (record.size() == sizeof header)
        return false;
    if (record.size() < sizeof header + bytes)
        return Errno::Invalid;
    const UserAddr at = record.start + sizeof header;
    const size_t predicate_size = vector_length() / 8;
    TRY(UserPtr<const std::byte>(at + (bytes - predicate_size)).read_bytes(spare.registers, predicate_size));
    load_first_fault_register(spare.registers);
    if (!is_reachable(at, bytes) || !copy_vectors_from_program(at))
        return Errno::Fault;
    return true;
}

// A load of a V register would clear the rest of its Z. Few handlers change any.
void put_into_long_vectors(const fpsimd_context& record, nagi_vectors& spare)
{
    std::array<__uint128_t, vector_count> present;
    save_short_vectors(present.data());
    __uint128_t changes = 0;
#pragma GCC unroll vector_count
    for (size_t number = 0; number < vector_count; number++)
        changes |= present[number] ^ record.vregs[number];
    if (changes == 0)
        return;
    save_sve_state(spare.registers);
    for (size_t number = 0; number < vector_count; number++)
        std::memcpy(spare.registers + number * vector_length(), &record.vregs[number], short_vector_size);
    load_sve_state(spare.registers);
}

} // namespace

size_t size(const Context& context)
{
    if (!needs_more_room(context))
        return usual_room;
    return std::max(usual_room, size_before_sve(context) + link_size + sve_size() + sizeof(End));
}

Result<void> push(const Context& context, UserAddr start)
{
    UserAddr at = start;
    TRY(append_short_vectors(at));
    if (context.last_trap.syndrome != 0)
        TRY(append(at, esr_context{{ESR_MAGIC, sizeof(esr_context)}, context.last_trap.syndrome}));
    if (needs_more_room(context)) {
        const auto more = static_cast<uint32_t>(sve_size() + sizeof(End));
        TRY(append(at, extra_context{{EXTRA_MAGIC, sizeof(extra_context)}, raw(at) + link_size, more, {}}));
        TRY(append(at, End{}));
    }
    if (vector_length() != 0)
        TRY(append_sve_state(at, context.spare_vectors()));
    return append(at, End{});
}

// A handler may edit V0 to V31 and know nothing of SVE, so their record has the last word.
Result<void> pop(const Context& context, UserAddr start)
{
    const Found found = TRY(find(start));
    fpsimd_context record;
    if (found.short_vectors.size() != sizeof record)
        return Errno::Invalid;
    TRY(UserPtr<const fpsimd_context>(found.short_vectors.start).read_bytes(&record, sizeof record));
    nagi_vectors& spare = context.spare_vectors();
    if (TRY(load_sve_record(found.sve, spare)))
        put_into_long_vectors(record, spare);
    else
        load_only_short_vectors(record.vregs);
    load_vector_controls(record.fpsr, record.fpcr);
    return {};
}

} // namespace nagi::arch::records
