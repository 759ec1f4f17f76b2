// Pointer authentication.
#include "test/guest/behaviour/support.h"

#include <array>
#include <sys/auxv.h>

#define WITH_KEYS ".arch_extension pauth\n"

namespace {

// In the order of their bits in PR_PAC_RESET_KEYS.
enum Key { Ia, Ib, Da, Db, Generic, Keys };
constexpr int pointer_keys = (1 << Generic) - 1;
constexpr uint64_t plain = 0x1234'5678;

void need_keys()
{
    if (~getauxval(AT_HWCAP) & (HWCAP_PACA | HWCAP_PACG))
        skip("the CPU has no pointer authentication");
}

uint64_t sign(int key, uint64_t pointer, uint64_t salt)
{
    if (key == Ia)
        asm volatile(WITH_KEYS "pacia %0, %1" : "+r"(pointer) : "r"(salt));
    else if (key == Ib)
        asm volatile(WITH_KEYS "pacib %0, %1" : "+r"(pointer) : "r"(salt));
    else if (key == Da)
        asm volatile(WITH_KEYS "pacda %0, %1" : "+r"(pointer) : "r"(salt));
    else if (key == Db)
        asm volatile(WITH_KEYS "pacdb %0, %1" : "+r"(pointer) : "r"(salt));
    else
        asm volatile(WITH_KEYS "pacga %0, %0, %1" : "+r"(pointer) : "r"(salt));
    return pointer;
}

// A signature may have as few as three bits, so it takes many to tell keys apart. Zero if the key is off.
uint64_t fingerprint(int key)
{
    uint64_t sum = 0;
    for (uint64_t salt = 0; salt < 32; salt++)
        sum = sum * 0x9e37'79b9 + ((sign(key, plain, salt) ^ plain) >> 32);
    return sum;
}

using Fingerprints = std::array<uint64_t, Keys>;

Fingerprints fingerprints()
{
    return {fingerprint(Ia), fingerprint(Ib), fingerprint(Da), fingerprint(Db), fingerprint(Generic)};
}

int changed_since(const Fingerprints& before)
{
    int keys = 0;
    for (int key = 0; key < Keys; key++)
        keys |= (fingerprint(key) != before[key]) << key;
    return keys;
}

void check_enabled(int keys)
{
    EQ(prctl(PR_PAC_GET_ENABLED_KEYS, 0, 0, 0, 0), keys);
    for (int key = 0; key < Generic; key++)
        EQ(fingerprint(key) != 0, keys >> key & 1);
}

void call_signed(void* pointer)
{
    asm volatile(WITH_KEYS "blraaz %0" ::"r"(pointer) : "x0", "x30", "memory");
}

[[gnu::target("branch-protection=pac-ret")]] void recurse_with_signed_returns(int depth)
{
    if (depth)
        return recurse_with_signed_returns(depth - 1);
    raise(SIGUSR1);
    pin(cpu_at(1));
    if (const pid_t child = OK(fork()))
        EXITS(child, 0);
}

} // namespace

ROLE(check_keys_are_new)
{
    check_enabled(pointer_keys);
    Fingerprints before;
    EQ(read(0, &before, sizeof before), sizeof before);
    EQ(changed_since(before), (1 << Keys) - 1);
}

CASE(keys_are_all_different_and_shared_with_threads_and_children)
{
    need_keys();
    const Fingerprints own = fingerprints();
    for (int key = 0; key < Keys; key++)
        for (int other = 0; other < key; other++)
            CHECK(own[key] && own[key] != own[other]);
    in_threads(2, [&](int index) { pin(cpu_at(index)), EQ(changed_since(own), 0); });
    EXITS(spawn([&] { EQ(changed_since(own), 0); }), 0);
}

CASE(exec_gives_new_keys_and_enables_them)
{
    need_keys();
    const Fingerprints own = fingerprints();
    FAILS(execl("/absent", "absent", nullptr), ENOENT);
    EQ(changed_since(own), 0);
    const Pipe pipe;
    EQ(write(pipe.writer, &own, sizeof own), sizeof own);
    OK(dup2(pipe.reader, 0));
    OK(prctl(PR_PAC_SET_ENABLED_KEYS, PR_PAC_APIBKEY | PR_PAC_APDAKEY, 0, 0, 0));
    exec_role("check_keys_are_new");
}

CASE(each_key_can_be_reset_alone)
{
    if (!(getauxval(AT_HWCAP) & (HWCAP_PACA | HWCAP_PACG)))
        return FAILS(prctl(PR_PAC_RESET_KEYS, 0, 0, 0, 0), EINVAL);
    need_keys();
    for (const int keys : {1 << Ia, 1 << Ib, 1 << Da, 1 << Db, 1 << Generic, 1 << Ib | 1 << Da, 0}) {
        const Fingerprints before = fingerprints();
        EQ(cpu::call(SYS_prctl, {PR_PAC_RESET_KEYS, static_cast<uint64_t>(keys)}), 0);
        EQ(changed_since(before), keys ? keys : (1 << Keys) - 1);
    }
    const Fingerprints last = fingerprints();
    FAILS(prctl(PR_PAC_RESET_KEYS, 1 << Keys, 0, 0, 0), EINVAL);
    FAILS(prctl(PR_PAC_RESET_KEYS, 0, 1, 0, 0), EINVAL);
    EXITS(spawn([&] { EQ(changed_since(last), 0); }), 0);
}

CASE(keys_and_their_switches_belong_to_a_thread)
{
    need_keys();
    pin(cpu_at(0));
    const Fingerprints first = fingerprints();
    Counter arrived = 0;
    in_threads(3, [&](int index) {
        const int enabled = pointer_keys & ~(2 << index);
        OK(prctl(PR_PAC_RESET_KEYS, pointer_keys & ~PR_PAC_APIAKEY, 0, 0, 0));
        OK(prctl(PR_PAC_SET_ENABLED_KEYS, pointer_keys, enabled, 0, 0));
        const Fingerprints own = fingerprints();
        for (arrived++; arrived < 3;)
            EQ(changed_since(own), 0);
        pin(cpu_at(1));
        EQ(changed_since(own), 0);
        check_enabled(enabled);
    });
    EQ(changed_since(first), 0);
}

CASE(a_key_that_is_off_stays_off_for_handlers_and_heirs)
{
    need_keys();
    check_enabled(pointer_keys);
    const Fingerprints own = fingerprints();
    FAILS(prctl(PR_PAC_SET_ENABLED_KEYS, PR_PAC_APGAKEY, 0, 0, 0), EINVAL);
    FAILS(prctl(PR_PAC_SET_ENABLED_KEYS, PR_PAC_APIAKEY, PR_PAC_APIBKEY, 0, 0), EINVAL);
    EQ(cpu::call(SYS_prctl, {PR_PAC_SET_ENABLED_KEYS, PR_PAC_APIAKEY | PR_PAC_APDBKEY}), 0);
    const auto check = [](int = 0) { check_enabled(PR_PAC_APIBKEY | PR_PAC_APDAKEY); };
    handle(SIGUSR1, check);
    raise(SIGUSR1);
    in_threads(1, check);
    EXITS(spawn(check), 0);
    EQ(cpu::call(SYS_prctl, {PR_PAC_SET_ENABLED_KEYS, pointer_keys, pointer_keys}), 0);
    EQ(changed_since(own), 0);
}

CASE(signed_return_addresses_outlast_a_signal_a_move_and_a_fork)
{
    need_keys();
    count_signal(SIGUSR1);
    recurse_with_signed_returns(20);
    EQ(caught[SIGUSR1], 1);
}

// A CPU either traps at once, or spoils the pointer.
CASE(a_forged_pointer_faults)
{
    need_keys();
    char* const code = map(page, read_write | PROT_EXEC);
    write_code(code);
    const uint64_t genuine = sign(Ia, reinterpret_cast<uint64_t>(code), 0);
    EQ(fault_of(call_signed, reinterpret_cast<void*>(genuine)), 0);
    const int signal = fault_of(call_signed, reinterpret_cast<void*>(genuine ^ uint64_t{1} << 54));
    CHECK(signal == SIGILL || signal == SIGSEGV);
    EQ(last_signal.si_code, signal == SIGILL ? int{ILL_ILLOPN} : int{SEGV_MAPERR});
}
