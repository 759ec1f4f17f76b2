// Addresses with a tag in their top byte.
#include "test/guest/arm64/frames.h"

#include <linux/futex.h>

namespace {

constexpr int expose_tag_bits = 0x800;

template <class T> T* tagged(T* pointer)
{
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) | uintptr_t{0xa5} << 56);
}

void allow_tags(bool allowed) { OK(prctl(PR_SET_TAGGED_ADDR_CTRL, allowed, 0, 0, 0)); }

// With calls of both kernels, on memory of both.
void check_calls_take_tags(bool allowed)
{
    EQ(prctl(PR_GET_TAGGED_ADDR_CTRL, 0, 0, 0, 0) & PR_TAGGED_ADDR_ENABLE, allowed);
    const int file = make_file(text("data-%d", gettid()), page, 1);
    for (char* const memory : {map(page), map(page, read_write, MAP_SHARED, file)}) {
        const auto error_of = [=](long result) { return result == -1 ? errno : 0; };
        const int error = allowed ? 0 : EFAULT;
        EQ(error_of(syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, tagged(memory), 8)), error);
        EQ(error_of(syscall(SYS_nanosleep, tagged(memset(memory, 0, 16)), nullptr)), error);
        EQ(error_of(syscall(SYS_futex, tagged(memory), FUTEX_WAIT, 1, nullptr)), allowed ? EAGAIN : EFAULT);
        EQ(error_of(access(tagged(strcpy(memory, "/")), F_OK)), error);
        EQ(error_of(pread(file, tagged(memory), 8, 64)), error);
        if (allowed)
            HOLDS(memory, 8, 1 + 64);
    }
}

} // namespace

ROLE(check_tags_are_refused) { check_calls_take_tags(false); }

CASE(loads_stores_and_their_faults_ignore_a_tag)
{
    const int file = make_file("data", page, 1);
    for (char* const memory :
         {map(page), map(page, read_write, MAP_PRIVATE, file), map(page, read_write, MAP_SHARED, file)}) {
        fill(tagged(memory), page, 7);
        EXITS(spawn([=] { *tagged(memory) = 7; }), 0);
        HOLDS(memory, page, 7);
    }
}

CASE(a_handler_sees_a_tag_only_if_it_asks)
{
    static char* const memory = map(page, PROT_NONE);
    const auto mend = [](int, siginfo_t* info, void* context) {
        last_signal = *info;
        EQ(machine(context).fault_address, memory);
        OK(mprotect(memory, page, read_write));
    };
    for (const int flags : {0, expose_tag_bits}) {
        OK(mprotect(memory, page, PROT_NONE));
        handle(SIGSEGV, mend, flags);
        *tagged(memory) = 1;
        EQ(last_signal.si_addr, flags ? tagged(memory) : memory);
    }
    struct sigaction action;
    OK(sigaction(SIGSEGV, nullptr, &action));
    CHECK(action.sa_flags & expose_tag_bits);
}

CASE(calls_take_tags_once_a_thread_allows_them)
{
    check_calls_take_tags(false);
    in_threads(1, [](int) {
        allow_tags(true);
        check_calls_take_tags(true);
        in_threads(1, [](int) { check_calls_take_tags(true); });
        EXITS(spawn([] { check_calls_take_tags(true); }), 0);
        EXITS(spawn([] { exec_role("check_tags_are_refused"); }), 0);
    });
    check_calls_take_tags(false);
    allow_tags(true);
    allow_tags(false);
    check_calls_take_tags(false);
    FAILS(prctl(PR_SET_TAGGED_ADDR_CTRL, 1 << 30, 0, 0, 0), EINVAL);
}

CASE(calls_on_mappings_always_take_tags)
{
    const int file = make_file("data", 2 * page, 1);
    for (char* const memory : {map(2 * page), map(2 * page, read_write, MAP_SHARED, file)}) {
        touch(memory, 2 * page);
        EQ(resident_pages(tagged(memory), 2 * page), 2);
        OK(mlock(tagged(memory), page));
        OK(munlock(tagged(memory), page));
        OK(msync(tagged(memory), page, MS_SYNC));
        OK(madvise(tagged(memory), page, MADV_DONTNEED));
        EQ(mremap(tagged(memory), 2 * page, page, 0), memory);
        OK(mprotect(tagged(memory), page, PROT_READ));
        EQ(write_fault(memory), SIGSEGV);
        OK(munmap(tagged(memory), page));
        EQ(read_fault(memory), SIGSEGV);
    }
}

CASE(a_new_mapping_takes_no_tag)
{
    allow_tags(true);
    char* const memory = map(2 * page);
    FAILS(mmap(tagged(memory), page, read_write, anonymous | MAP_FIXED, -1, 0), ENOMEM);
    FAILS(mremap(memory, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, tagged(memory + page)), EINVAL);
}
