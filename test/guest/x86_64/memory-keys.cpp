// Protection keys.
#include "test/guest/behaviour/support.h"

CASE(a_key_guards_memory_against_loads_and_calls)
{
    const int key = OK(pkey_alloc(0, 0));
    const int file = make_file("data", page, 1);
    for (char* memory : {map_aligned(page), map(page, read_write, MAP_SHARED, file)}) {
        OK(pkey_set(key, 0));
        OK(pkey_mprotect(memory, page, read_write, key));
        EQ(pread(file, memory, page, 0), page);
        OK(pkey_set(key, PKEY_DISABLE_WRITE));
        HOLDS(memory, page, 1);
        FAILS(pread(file, memory, page, 0), EFAULT);
        EQ(write_fault(memory), SIGSEGV);
        EQ(last_signal.si_code, SEGV_PKUERR);
        EQ(last_signal.si_pkey, key);
        OK(pkey_set(key, PKEY_DISABLE_ACCESS));
        FAILS(pwrite(file, memory, page, 0), EFAULT);
        EXITS(spawn([&] { EQ(read_fault(memory), SIGSEGV); }), 0);
    }
    OK(pkey_free(key));
    FAILS(pkey_mprotect(map(page), page, read_write, key), EINVAL);
}

CASE(rights_to_a_key_belong_to_a_thread_and_outlast_a_handler)
{
    static int key, in_handler;
    key = OK(pkey_alloc(0, PKEY_DISABLE_WRITE));
    pin(cpu_at(0));
    in_threads(2, [](int index) {
        EQ(pkey_get(key), PKEY_DISABLE_WRITE);
        OK(pkey_set(key, index));
        nap();
        EQ(pkey_get(key), index);
    });
    handle(SIGUSR1, [](int) { in_handler = pkey_get(key); });
    raise(SIGUSR1);
    EQ(in_handler, PKEY_DISABLE_ACCESS);
    EQ(pkey_get(key), PKEY_DISABLE_WRITE);
}

CASE(code_that_can_only_be_executed_cannot_be_read)
{
    constexpr char return_instruction = '\xc3';
    char* code = map(page);
    *code = return_instruction;
    OK(mprotect(code, page, PROT_EXEC));
    reinterpret_cast<void (*)()>(code)();
    EQ(read_fault(code), SIGSEGV);
    OK(mprotect(code, page, PROT_READ));
    EQ(*code, return_instruction);
}
