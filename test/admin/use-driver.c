/*
 * usage: use-driver. A short job that does once each thing for which the driver allocates.
 *        use-driver exhaust N. Makes the driver's Nth allocation from now fail, and takes all the memory.
 */
#include <assert.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "comm/xpmem/device.h"
#include "failure.h"

#define PAGE ((size_t)getpagesize())

static char* map(size_t size)
{
    char* const memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    return memory;
}

static void exhaust(int number)
{
    const size_t size = 1UL << 30;
    volatile char* const memory = map(size);
    fail_allocation(number);
    for (size_t offset = 0; offset < size; offset += PAGE)
        memory[offset] = 1;
}

static void* do_nothing(void* argument) { return argument; }

static bool run_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

static bool run_child(void)
{
    int status = 1;
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool show_page_to_linux(void)
{
    char* const page = map(PAGE);
    return getcwd(page, PAGE) && mprotect(page, PAGE, PROT_READ) == 0 && munmap(page, PAGE) == 0;
}

static bool supply_page(void)
{
    const int watcher = (int)syscall(SYS_userfaultfd, 0);
    struct uffdio_api api = {.api = UFFD_API};
    struct uffdio_register wish = {.range = {(uintptr_t)map(PAGE), PAGE},
                                   .mode = UFFDIO_REGISTER_MODE_MISSING};
    struct uffdio_zeropage zeros = {.range = wish.range};
    return ioctl(watcher, UFFDIO_API, &api) == 0 && ioctl(watcher, UFFDIO_REGISTER, &wish) == 0 &&
           ioctl(watcher, UFFDIO_ZEROPAGE, &zeros) == 0;
}

static bool open_event(void)
{
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE, .size = sizeof clock};
    return close((int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0)) == 0;
}

static bool attach_own_page(void)
{
    const int device = open(XPMEM_DEV_PATH, O_RDWR | O_CLOEXEC);
    struct xpmem_cmd_make make = {(uintptr_t)map(PAGE), PAGE, XPMEM_PERMIT_MODE, 0600, 0};
    if (ioctl(device, XPMEM_CMD_MAKE, &make) != 0)
        return false;
    struct xpmem_cmd_get get = {make.segid, XPMEM_RDWR, XPMEM_PERMIT_MODE, 0, 0};
    if (ioctl(device, XPMEM_CMD_GET, &get) != 0)
        return false;
    struct xpmem_cmd_attach attach = {.apid = get.apid, .size = PAGE};
    return ioctl(device, XPMEM_CMD_ATTACH, &attach) == 0 && *(volatile char*)attach.vaddr == 0;
}

/* Large enough for --parallel-io to plan. It then fails, which spares the sweep many window faults. */
static bool write_much(void)
{
    const size_t size = 4 << 20;
    char* const memory = map(size);
    const int file = open("/dev/shm/much", O_CREAT | O_WRONLY, 0600);
    return file >= 0 && mprotect(memory, size, PROT_NONE) == 0 && write(file, memory, size) < 0;
}

int main(int argc, char** argv)
{
    if (argc == 2 && strcmp(argv[1], "again") == 0)
        return 0;
    if (argc == 3)
        exhaust(atoi(argv[2]));
    else if (run_thread() && run_child() && show_page_to_linux() && supply_page() && open_event() &&
             attach_own_page() && write_much())
        execl(argv[0], argv[0], "again", NULL);
    return 1;
}
