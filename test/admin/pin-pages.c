/*
 * usage: pin-pages LETTER MIB. Fills so much memory with the letter, then lends eight of those pages to the
 * pipe on standard output, and exits. The pipe pins the pages until they are read.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

int main(int argc, char** argv)
{
    if (argc != 3)
        return 2;
    const size_t size = strtoul(argv[2], NULL, 10) << 20;
    char* const memory = aligned_alloc(getpagesize(), size);
    if (!memory)
        return 1;
    memset(memory, argv[1][0], size);
    const struct iovec pages = {memory, 8 * (size_t)getpagesize()};
    _exit(vmsplice(STDOUT_FILENO, &pages, 1, 0) != (ssize_t)pages.iov_len);
}
