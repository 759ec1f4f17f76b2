#include "comm/llc/support/mappings.h"

#include <cinttypes>
#include <cstdio>
#include <optional>

#include <dlfcn.h>
#include <link.h>
#include <sys/ioctl.h>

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

struct Mapping {
    Range range;
    bool readable, writable, shared;
};

// The first that ends above the address. From 6.11 on, Linux finds it without listing all before it.
std::optional<Mapping> next_mapping(FILE* maps, uintptr_t address)
{
    enum : uint64_t { Readable = 1, Writable = 2, Shared = 8, OrNext = 16 };
    struct {
        uint64_t size, flags, address, start, end, rights, rest[7];
    } query{sizeof query, OrNext, address, 0, 0, 0, {}};
    if (ioctl(fileno(maps), _IOWR('f', 17, query), &query) == 0)
        return Mapping{{query.start, query.end},
                       (query.rights & Readable) != 0,
                       (query.rights & Writable) != 0,
                       (query.rights & Shared) != 0};

    Range range;
    char rights[5];
    while (std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &range.start, &range.end, rights) == 3)
        if (range.end > address)
            return Mapping{range, rights[0] == 'r', rights[1] == 'w', rights[3] == 's'};
    return std::nullopt;
}

} // namespace

Mappings Mappings::over(Range range)
{
    // Unlike the process's, a thread's file outlasts the first thread.
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen("/proc/thread-self/maps", "re"), std::fclose);
    check(file != nullptr, "read this process's mappings");

    Mappings found{.whole = {range.start, range.start}};
    while (found.whole.end < range.end) {
        const auto mapping = next_mapping(file.get(), found.whole.end);
        if (!mapping || mapping->range.start > found.whole.end || !mapping->readable)
            fail(EFAULT, "no readable memory is mapped at {:#x}", found.whole.end);
        found.whole = {std::min(found.whole.start, mapping->range.start), mapping->range.end};
        found.writable &= mapping->writable;
        found.shared |= mapping->shared;
    }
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
