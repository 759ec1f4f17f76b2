// What x86-64 does in hardware: the accessed and dirty states, and instruction caches that follow stores.
#include "arch/arm64/lwk/paging.h"

#include "kernel/hal/boot.h"
#include "kernel/hal/kernel_map.h"

namespace nagi::arch {
namespace {

// In CTR_EL0.
constexpr uint64_t needs_no_cleaning = 1 << 28, needs_no_invalidation = 1 << 29;

using Word = EntryWord<Entry>;

Word& extra_level() { return *reinterpret_cast<Word*>(this_cpu().extra_level); }

// As for the hardware's walk, no table is freed before this core has served a shootdown.
Word& last_word_for(UserAddr address)
{
    auto* table = direct<Word>(has_extra_level ? extra_level().load().address()
                                               : PhysAddr{READ_REGISTER("ttbr0_el1") & ~tag_bits});
    for (int level = top_level;; level--) {
        Word& word = table[index_at(level, address)];
        const Entry entry = word.load();
        if (large_pages_are_runs && level == 1)
            table = &word;
        else if (entry.is_table())
            table = direct<Word>(entry.address());
        else
            return word;
    }
}

} // namespace

bool settle_fault(UserAddr address, Access access)
{
    if (address >= user_limit)
        return false;
    Word& word = last_word_for(address);
    const bool is_allowed = note_use(word, access);
    if (is_allowed && word.load().is_run()) {
        for (Word& member : std::span(&word - index_at(0, address), pages_per_large_page)) {
            if (member.load().is_run())
                note_use(member, access);
        }
    }

    // A page gains rights without a shootdown, and no fault drops the entry that has caused it.
    flush_page(raw(address));
    return is_allowed;
}

// What the tag still has may point to tables that are gone, so it must not be in use while it is flushed.
void load_page_table_slowly(PhysAddr root, unsigned tag, bool keep_translations)
{
    load_page_table(kernel_root());
    if (!keep_translations) {
        asm volatile("tlbi aside1, %0; dsb nsh" : : "r"(uint64_t{tag} << 48) : "memory");
        forget_code();
    }
    extra_level().store(Entry::table(root));
    set_lower_half(has_extra_level ? physical(&extra_level()) : root, tag);
}

void flush_all_pages() { asm volatile("dsb ish; tlbi vmalle1; dsb ish; isb" ::: "memory"); }

bool fetches_see_stores() { return (boot_record->machine.program_ctr & needs_no_invalidation) != 0; }

void publish_code(const void* start, size_t size)
{
    if (const uint64_t caches = boot_record->machine.program_ctr; !(caches & needs_no_cleaning)) {
        const uint64_t line = uint64_t{4} << field_at(caches, 16), first = reinterpret_cast<uint64_t>(start);
        for (uint64_t at = align_down(first, line); at < first + size; at += line)
            asm volatile("dc cvau, %0" : : "r"(at) : "memory");
    }
    asm volatile("dsb ish" ::: "memory");
}

// Invalidation by address would reach every core of the machine.
void forget_code()
{
    if (!fetches_see_stores())
        asm volatile("ic iallu; dsb nsh; isb" ::: "memory");
}

} // namespace nagi::arch
