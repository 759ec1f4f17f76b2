#include "comm/llc/support/mappings.h"

#include <cinttypes>
#include <cstdio>

#include <dlfcn.h>
#include <link.h>

#include "comm/llc/support/system.h"

namespace nagi::llc {
namespace {

const link_map* object_at(uintptr_t address)
{
    Dl_info info;
    void* object = nullptr;
    const bool found = dladdr1(pointer_to(address), &info, &object, RTLD_DL_LINKMAP) != 0;
    return found ? static_cast<link_map*>(object) : nullptr;
}

} // namespace

Mappings Mappings::over(Range range)
{
    // Unlike the process's, a thread's file outlasts the first thread.
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/proc/thread-self/maps", "re"), std::fclose);
    check(file != nullptr, "read this process's mappings");

    Mappings found{.whole = {range.start, range.start}};
    Range mapping;
    char rights[5];
    while (found.whole.end < range.end && std::fscanf(file.get(), "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]",
                                                      &mapping.start, &mapping.end, rights) == 3) {
        if (mapping.end <= found.whole.end)
            continue;
        if (mapping.start > found.whole.end || rights[0] != 'r')
            break;
        found.whole = {std::min(found.whole.start, mapping.start), mapping.end};
        found.writable &= rights[1] == 'w';
        found.shared |= rights[3] == 's';
    }
    if (found.whole.end < range.end)
        fail(EFAULT, "no readable memory is mapped at {:#x}", found.whole.end);
    return found;
}

bool make_permanent(Range range)
{
    const link_map* const object = object_at(range.start);
    if (!object || object != object_at(range.end - 1))
        return false;
    const bool is_program = object->l_name[0] == '\0';
    return is_program || dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

} // namespace nagi::llc
