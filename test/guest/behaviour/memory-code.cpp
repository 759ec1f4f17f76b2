// Rules on which memory may be run as code.
#include "test/guest/behaviour/support.h"

#include <sys/personality.h>

ROLE(check_no_new_code)
{
    FAILS(mmap(nullptr, page, read_write | PROT_EXEC, anonymous, -1, 0), EACCES);
    FAILS(mprotect(map(page), page, PROT_READ | PROT_EXEC), EACCES);
    OK(mmap(nullptr, page, PROT_READ | PROT_EXEC, anonymous, -1, 0));
}

CASE(a_process_can_renounce_new_code)
{
    constexpr int set_mdwe = 65;
    if (!linux_is_at_least(6, 3))
        return FAILS(prctl(set_mdwe, 1, 0, 0, 0), EINVAL);
    OK(prctl(set_mdwe, 1, 0, 0, 0));
    FAILS(mprotect(map(page), page, PROT_READ | PROT_EXEC), EACCES);
    exec_role("check_no_new_code");
}

CASE(a_personality_makes_readable_memory_executable)
{
    OK(personality(READ_IMPLIES_EXEC));
    char* code = map(page);
    write_code(code);
    EQ(fault_of(run_code, code), 0);
}
