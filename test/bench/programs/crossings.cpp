// Touches the middle of a card's memory in known ways, each in a window of its own, to test the plugins that
// watch the link. It runs on the host, before a driver has the card.
#include "test/bench/programs/window.h"

#include <cstdio>
#include <err.h>
#include <fcntl.h>
#include <fstream>
#include <numeric>
#include <string>
#include <sys/mman.h>

namespace {

using namespace bench;

constexpr size_t page_size = 4096;
alignas(64) char near[page_size];

// The page at the middle of a BAR. The device's own files in sysfs could not be executed.
char* map_middle(const std::string& device, unsigned bar)
{
    std::ifstream table(device + "/resource");
    uint64_t start = 0, end = 0, flags = 0;
    for (unsigned line = 0; line <= bar; line++)
        require(bool{table >> std::hex >> start >> end >> flags}, "reading the device's resources");
    const int memory = open("/dev/mem", O_RDWR);
    require(memory >= 0, "/dev/mem");
    void* const page = mmap(nullptr, page_size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED, memory,
                            std::midpoint(start, end) / page_size * page_size);
    require(page != MAP_FAILED, "mmap");
    return static_cast<char*>(page);
}

template <class Work> void window(const char* name, Work work)
{
    mark<Mark::Begin>();
    work();
    mark<Mark::End>();
    puts(name);
}

void copy_bytes(void* to, const void* from, size_t count)
{
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

void fill_words(void* to, size_t count)
{
    asm volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(0) : "memory");
}

#define ON(place, instruction)                                                                               \
    asm volatile(instruction : : "r"(place) : "rax", "rbx", "rcx", "rdx", "xmm0", "memory")

// Six instructions, of which QEMU makes each in another way.
[[gnu::noinline]] void make_atomic_operations(char* page)
{
    ON(page, "lock addl $1, (%0)");
    ON(page, "xchg %%rax, (%0)");
    ON(page, "lock cmpxchg16b (%0)");
    ON(page, "lock negw (%0)");
    ON(page, "lock btsq $3, (%0)");
    ON(page + 1, "lock xadd %%eax, (%0)");
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: crossings /sys/bus/pci/devices/CARD");
    char* const far = map_middle(argv[1], 2);
    char* const registers = map_middle(argv[1], 0);

    window("near", [] { make_atomic_operations(near); });
    window("load", [=] { ON(far, "movzwl (%0), %%eax"); });
    window("store", [=] { ON(far, "movl $0, (%0)"); });
    window("add", [=] { ON(far, "addq $1, (%0)"); });
    window("vector", [=] { ON(far, "movdqu (%0), %%xmm0"); });
    window("rep-movsb", [=] { copy_bytes(near, far, 100); });
    window("rep-stosq", [=] { fill_words(far, 100); });
    window("helper", [=] { ON(far, "fldz; fstpt (%0)"); });
    *far = '\xc3'; // RET
    window("fetch", reinterpret_cast<void (*)()>(far));
    window("register", [=] { ON(registers, "movl 8(%0), %%eax"); });
    window("doorbell", [=] { ON(registers, "movl $-1, 12(%0)"); }); // For nobody.
    make_atomic_operations(far);
}
