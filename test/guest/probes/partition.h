// Reads the partition's memory. For root.
#pragma once

#include <elf.h>
#include <sys/ioctl.h>

#include "ihk/abi/admin.h"
#include "nagi_build_id.h"
#include "test/guest/behaviour/support.h"

// Returns the size of the answer.
inline size_t ask_driver(nagi_admin_operation operation, long argument, void* answer, size_t room)
{
    static const int instance = OK(open("/dev/mcos0", O_RDWR));
    nagi_admin_request request{NAGI_BUILD_ID, reinterpret_cast<uintptr_t>(answer), room, argument};
    OK(ioctl(instance, NAGI_ADMIN_IOCTL(operation), &request));
    return request.size;
}

// Visits each block of the partition, by its address. Returns the boot record's address.
template <class Visit> uint64_t for_each_block(Visit visit)
{
    struct {
        uint64_t boot_record;
        nagi_chunk chunks[64];
    } layout;
    const size_t count = ask_driver(NAGI_GET_LAYOUT, 0, &layout, sizeof layout) / sizeof(nagi_chunk);
    for (const nagi_chunk* chunk = layout.chunks; chunk < layout.chunks + count; chunk++) {
        for (uint64_t offset = 0; offset < chunk->size; offset += large_page)
            visit(chunk->start + offset);
    }
    return layout.boot_record;
}

// Visits each stretch of the machine's memory, with the file that shows it.
template <class Visit> void for_each_stretch(Visit visit)
{
    struct Head {
        Elf64_Ehdr header;
        Elf64_Phdr parts[32];
    };
    static const int file = OK(open("/proc/kcore", O_RDONLY));
    static const Head head = [] {
        Head read{};
        EQ(pread(file, &read, sizeof read, 0), sizeof read);
        EQ(read.header.e_phoff, offsetof(Head, parts));
        WITHIN(read.header.e_phnum, 1, 32);
        return read;
    }();
    for (const Elf64_Phdr* part = head.parts; part < head.parts + head.header.e_phnum; part++) {
        if (part->p_type == PT_LOAD && part->p_paddr != ~0UL)
            visit(*part, file);
    }
}

template <class T> T value_at(uint64_t address)
{
    T value{};
    for_each_stretch([&](const Elf64_Phdr& part, int file) {
        if (address - part.p_paddr < part.p_memsz)
            EQ(pread(file, &value, sizeof value, part.p_offset + address - part.p_paddr), sizeof value);
    });
    return value;
}

inline uint64_t word_at(uint64_t address) { return value_at<uint64_t>(address); }
