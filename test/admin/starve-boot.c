/*
 * usage: starve-boot IMAGE COPY. Makes each of the LWK's own allocations at boot fail in turn, on instance 0
 * and the pool's CPU 2. It gives the LWK one block of memory, and a copy of the image that claims all of that
 * but a page, then all but two, and so on. COPY is left as the last image that made the LWK panic.
 */
#define _GNU_SOURCE
#include <ihklib.h>

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "expect.h"

#define BLOCK (2 << 20)
#define PAGE getpagesize()

/* Copies the loadable part. Returns the size that the copy claims, which is its header's fourth word. */
static uint64_t* copy_image(const char* image, const char* copy)
{
    const int from = open(image, O_RDONLY), to = open(copy, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(to, BLOCK) != 0)
        return NULL;
    char* const bytes = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, to, 0);
    if (bytes == MAP_FAILED || read(from, bytes, BLOCK) <= 0)
        return NULL;
    uint64_t* const header = memmem(bytes, BLOCK, "NAGI-LWK", 8);
    return header ? header + 3 : NULL;
}

static int boot(char* image)
{
    int cpu = 2;
    struct ihk_mem_chunk block = {BLOCK, 0};
    if (ihk_os_shutdown(0) || ihk_os_assign_cpu(0, &cpu, 1) || ihk_os_assign_mem(0, &block, 1) ||
        ihk_os_load(0, image))
        return -EIO;
    return ihk_os_boot(0);
}

static bool panicked_for_want_of_memory(void)
{
    static char log[(4 << 20) - 4096];
    return ihk_os_get_status(0) == IHK_STATUS_PANIC && ihk_os_kmsg(0, log, sizeof log) > 0 &&
           strstr(log, "too little memory");
}

int main(int argc, char** argv)
{
    uint64_t* const claimed = argc == 3 ? copy_image(argv[1], argv[2]) : NULL;
    if (!claimed)
        return 2;
    /* The driver's own records take more than 160 KiB, and fail-allocations covers those. */
    int result = 0, refusals = 0, panics = 0;
    for (*claimed = BLOCK - (160 << 10) / PAGE * PAGE; (result = boot(argv[2])) != 0; *claimed -= PAGE) {
        if (result == -EINVAL && panicked_for_want_of_memory())
            panics++;
        else if (result == -ENOMEM)
            refusals++;
        else
            break;
    }
    *claimed += PAGE;
    printf("# %d panics\n", panics);
    expect("it began with no page left for the LWK", refusals > 0, true);
    expect("each shortage is a panic that names it, and then the LWK boots", result, 0);
    expect("there were shortages", panics > 0, true);
    return done_testing();
}
