#include "test/guest/parallel/nodes.h"

#include <algorithm>
#include <err.h>
#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

const size_t page = getpagesize();

int node_of(const char* address)
{
    int node = -1;
    if (get_mempolicy(&node, nullptr, 0, const_cast<char*>(address), MPOL_F_NODE | MPOL_F_ADDR) != 0)
        err(1, "get_mempolicy");
    return node;
}

char* map_or_end(size_t size, int rights, int flags, int file)
{
    void* const memory = mmap(nullptr, size, rights, flags, file, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    return static_cast<char*>(memory);
}

} // namespace

char* map_striped(size_t size, size_t stripe)
{
    char* const memory = map_or_end(size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    munmap(memory + size, page);
    for (size_t offset = 0; offset < size; offset += stripe) {
        const unsigned long nodes = 1UL << (offset / stripe % 2);
        if (mbind(memory + offset, std::min(stripe, size - offset), MPOL_BIND, &nodes, 3, MPOL_MF_MOVE) != 0)
            err(1, "mbind");
    }
    return memory;
}

double percent_copied_locally(int file, const char* buffer, size_t size)
{
    constexpr size_t step = 64 << 10;
    char* const content = map_or_end(size, PROT_READ, MAP_SHARED, file);
    size_t local = 0, seen = 0;
    for (size_t offset = step / 2; offset < size; offset += step, seen++)
        local += node_of(content + offset) == node_of(buffer + offset);
    munmap(content, size);
    return 100.0 * static_cast<double>(local) / static_cast<double>(seen);
}
