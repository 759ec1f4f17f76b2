// Has what Fortran programs often have: a vast array that is barely used, strict alignment, and code on
// the stack. Exits with 0 if all of it works.
#include "test/guest/this/cpu.h"

namespace {

constexpr uintptr_t large_page = 2 << 20;

alignas(large_page) volatile char common_block[1 << 30];

} // namespace

int main()
{
    common_block[sizeof common_block - 1] = 1;
    volatile auto address = reinterpret_cast<uintptr_t>(common_block);
    if (common_block[0] || address % large_page)
        return 1;
    auto function = cpu::function_that_returns(0);
    void* const code = &function;
    __builtin___clear_cache(code, &function + 1);
    asm volatile("" ::"r"(code) : "memory"); // The compiler does not know that a call reads its code.
    const volatile int result = reinterpret_cast<int (*)()>(code)();
    return result;
}
