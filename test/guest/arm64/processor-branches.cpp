// Branch target identification.
#include "test/guest/arm64/frames.h"

#include <libgen.h>
#include <sys/auxv.h>

namespace {

constexpr int as_code = PROT_READ | PROT_EXEC, guarded = as_code | PROT_BTI;
constexpr uint64_t branch_type = 3 << 10, after_a_call = 2 << 10;

// Functions that start with a landing pad for calls, with one for jumps, and with none. QEMU 7.2 remembers
// whether an instruction was guarded when it first ran, so each change of the guard needs a fresh one.
constexpr uint32_t ret = 0xd65f'03c0, functions[] = {0xd503'245f, ret, 0xd503'249f, ret, ret, ret, ret};
constexpr int for_calls = 0, for_jumps = 8, for_neither = 16, before_the_guard = 20, after_the_guard = 24;

bool has_bti() { return getauxval(AT_HWCAP2) & HWCAP2_BTI; }

void need_bti()
{
    if (!has_bti())
        skip("the CPU has no branch target identification");
}

void call(void* code) { asm volatile("blr %0" ::"r"(code) : "x30"); }
void jump(void* code) { asm volatile("mov x9, %0; adr x30, 1f; br x9; 1:" ::"r"(code) : "x9", "x30"); }

char* with_functions(char* memory, size_t size, int rights)
{
    __builtin___clear_cache(memory, mempcpy(memory, functions, sizeof functions));
    OK(mprotect(memory, size, rights));
    return memory;
}

void check_is_guarded(char* code)
{
    EQ(fault_of(call, code + for_calls), 0);
    EQ(fault_of(jump, code + for_jumps), 0);
    EQ(fault_of(jump, code + for_neither), SIGILL);
    EQ(fault_of(call, code + for_jumps), SIGILL);
    EQ(fault_of(call, code + for_neither), SIGILL);
    EQ(last_signal.si_code, ILL_ILLOPC);
    EQ(last_signal.si_addr, code + for_neither);
}

pid_t run_marked(const char* name, const char* argument)
{
    set_limit(RLIMIT_CORE, 0);
    return spawn([=] { OK(execl(text("%s/%s", dirname(strdup(own_path)), name), name, argument, nullptr)); });
}

} // namespace

CASE(mprotect_guards_code_and_frees_it)
{
    if (!has_bti())
        return FAILS(mprotect(map(page), page, guarded), EINVAL);
    for (const size_t size : {page, large_page}) {
        char* const code = with_functions(map_aligned(size), size, as_code);
        EQ(fault_of(call, code + before_the_guard), 0);
        OK(mprotect(code, size, guarded));
        check_is_guarded(code);
        EXITS(spawn([=] { check_is_guarded(code); }), 0);
        OK(mprotect(code, page, as_code));
        EQ(fault_of(call, code + after_the_guard), 0);
    }
}

CASE(mmap_guards_code_of_any_kind)
{
    need_bti();
    const int file = make_file("code", page, 0);
    EQ(pwrite(file, functions, sizeof functions, 0), sizeof functions);
    check_is_guarded(map(page, guarded, MAP_SHARED, file));
    check_is_guarded(map(page, guarded, MAP_PRIVATE, file));
    EQ(fault_of(call, map(page, as_code, MAP_PRIVATE, file) + for_neither), 0);
    char* const fresh = map(page, guarded | PROT_WRITE);
    __builtin___clear_cache(fresh, mempcpy(fresh, functions, sizeof functions));
    check_is_guarded(fresh);
}

CASE(a_guard_outlasts_a_copy_and_a_move_and_shows_in_smaps)
{
    need_bti();
    char* const code = with_functions(map(page), page, guarded | PROT_WRITE);
    EXITS(spawn([=] {
              code[page - 1] = 1;
              check_is_guarded(code);
          }),
          0);
    char* const moved = map_aligned(page);
    EQ(mremap(code, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, moved), moved);
    check_is_guarded(moved);
    const char* const entry =
        strstr(read_file("/proc/self/smaps"), text("%lx-", reinterpret_cast<long>(moved)));
    CONTAINS(after(entry, "VmFlags:"), " bt ");
}

CASE(a_handler_is_entered_as_by_a_call)
{
    need_bti();
    set_limit(RLIMIT_CORE, 0);
    char* const code = with_functions(map(page), page, guarded);
    const auto enter = [=](int offset) {
        return spawn([=] {
            handle(SIGUSR1, reinterpret_cast<void (*)(int)>(code + offset));
            raise(SIGUSR1);
        });
    };
    EXITS(enter(for_calls), 0);
    DIES(enter(for_jumps), SIGILL);
    DIES(enter(for_neither), SIGILL);
}

CASE(a_frame_keeps_the_kind_of_branch)
{
    need_bti();
    handle(SIGILL, [](int, siginfo_t*, void* context) {
        EQ(machine(context).pstate & branch_type, after_a_call);
        if (++caught[SIGILL] == 3)
            machine(context).pstate &= ~branch_type;
    });
    call(with_functions(map(page), page, guarded) + for_neither);
    EQ(caught[SIGILL], 3);
}

CASE(a_marked_program_is_guarded)
{
    for (const char* name : {"marked", "marked-pie"}) {
        EXITS(run_marked(name, nullptr), 0);
        if (has_bti())
            DIES(run_marked(name, "astray"), SIGILL);
        else
            EXITS(run_marked(name, "astray"), 0);
    }
}
