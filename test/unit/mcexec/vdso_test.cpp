#include "mcexec/program/vdso.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/auxv.h>

namespace nagi {
namespace {

TEST(Vdso, HasItsSymbolsWhereTheDynamicLoaderFindsThem)
{
    void* const library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    ASSERT_NE(library, nullptr);
    int found = 0;
    for (const char* name : {"__vdso_clock_gettime", "__kernel_rt_sigreturn", "__vdso_clock", "missing"}) {
        const uint64_t address = find_in_vdso(getauxval(AT_SYSINFO_EHDR), name);
        EXPECT_EQ(address, reinterpret_cast<uint64_t>(dlsym(library, name))) << name;
        found += address != 0;
    }
    EXPECT_EQ(found, 1);
    EXPECT_EQ(find_in_vdso(0, "__vdso_clock_gettime"), 0U);
}

} // namespace
} // namespace nagi
