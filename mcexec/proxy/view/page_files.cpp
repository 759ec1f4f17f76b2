#include "mcexec/proxy/view/page_files.h"

#include <linux/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch/this/proxy/pagemap.h"

namespace nagi::view {
namespace {

bool is_page_file(string_view path)
{
    return path.starts_with("/proc/") && is_among(after_last(path, '/'), {"pagemap", "clear_refs"});
}

bool locate_page_file(int descriptor, Path& path)
{
    return descriptor >= 0 && path.locate(descriptor) >= 0 && is_page_file(path.view());
}

void mark(Shadow& shadow, int descriptor)
{
    const Process::Lock lock(shadow.process());
    shadow.process().page_files.add(descriptor);
}

// Another thread may just have opened one under this number. Either the second look sees it, or its mark
// comes after this.
void remove_stale_mark(Shadow& shadow, int descriptor, Path& path)
{
    DescriptorMarks& marks = shadow.process().page_files;
    const Process::Lock lock(shadow.process());
    if (marks.can_remove(descriptor) && !locate_page_file(descriptor, path))
        marks.remove(descriptor);
}

// Only Linux tells a frame's number, to those who may know it.
uint64_t pagemap_entry(uint8_t facts, uint64_t linux_entry)
{
    const uint64_t frame = linux_entry >> 63 ? linux_entry % (uint64_t{1} << 55) : 0;
    const auto bit = [facts](nagi_page_fact fact, int place) {
        return uint64_t{(facts & fact) != 0} << place;
    };
    return bit(NAGI_PAGE_PRESENT, 63) | bit(NAGI_PAGE_FAR, 62) | bit(NAGI_PAGE_GUARDED, 57) |
           bit(NAGI_PAGE_EXCLUSIVE, 56) | (arch::has_soft_dirty_bits ? bit(NAGI_PAGE_CHANGED, 55) : 0) |
           frame;
}

void correct_pagemap(const Lwk& lwk, uint64_t buffer, uint64_t size, uint64_t offset)
{
    std::array<uint64_t, sizeof(nagi_page_facts)> entries;
    for (uint64_t done = 0; done < size; done += sizeof entries) {
        const size_t part = std::min(size - done, sizeof entries);
        const auto facts = lwk.pages_from((offset + done) / sizeof(uint64_t) * page_size);
        if (!facts || copy_from_program(entries.data(), buffer + done, part) < 0)
            return;
        for (size_t page = 0; page < part / sizeof(uint64_t); page++) {
            if (!(facts->pages[page] & NAGI_PAGE_IS_LINUXS))
                entries[page] = pagemap_entry(facts->pages[page], entries[page]);
        }
        copy_to_program(buffer + done, entries.data(), part);
    }
}

// The driver itself notices a 5, which clears the peak.
void clear_references(Shadow& shadow, const Lwk& lwk, uint64_t buffer, uint64_t size)
{
    enum { All = 1, Anonymous = 2, SoftDirty = 4 };
    std::array<char, 16> text{};
    copy_from_program(text.data(), buffer, std::min(size, text.size()));
    const uint64_t what = number_in({text.data(), text.size()});
    if (what != All && what != Anonymous && what != SoftDirty)
        return;
    shadow.head().args[0] = lwk.pid();
    shadow.head().args[1] = what == SoftDirty ? NAGI_USE_WRITES : NAGI_USE_REFERENCES;
    shadow.enter_driver(NAGI_GATE_FORGET_USE);
}

// Linux takes each buffer of a vector as one read or write, and stops at the first that it does not finish.
void for_each_buffer(const nagi_request& call, uint64_t moved, auto visit)
{
    if (call.number == SYS_read || call.number == SYS_write || call.number == SYS_pread64 ||
        call.number == SYS_pwrite64)
        return visit(call.args[1], moved, 0);
    for (uint64_t index = 0, done = 0; index < call.args[2] && done < moved; index++) {
        iovec buffer{};
        if (copy_from_program(&buffer, call.args[1] + index * sizeof buffer, sizeof buffer) < 0)
            return;
        const uint64_t size = std::min(buffer.iov_len, moved - done);
        visit(reinterpret_cast<uint64_t>(buffer.iov_base), size, done);
        done += size;
    }
}

uint64_t offset_of_read(const nagi_request& call, uint64_t moved)
{
    const bool names_offset =
        call.number != SYS_read && call.number != SYS_readv && call.args[3] != UINT64_MAX;
    return names_offset ? call.args[3] : linux_call(SYS_lseek, call.args[0], 0, SEEK_CUR) - moved;
}

} // namespace

void mark_if_page_file(Shadow& shadow, int descriptor, string_view path)
{
    if (is_page_file(path))
        mark(shadow, descriptor);
}

long forward_and_mark(Shadow& shadow, const nagi_request& call)
{
    const long result = shadow.forward(call);
    if (result >= 0)
        mark(shadow, result);
    return result;
}

std::optional<long> transfer_page_file(Shadow& shadow, const nagi_request& call)
{
    Path path;
    if (!locate_page_file(call.args[0], path)) {
        remove_stale_mark(shadow, call.args[0], path);
        return std::nullopt;
    }
    // Linux can only read the one, and only write the other.
    const long moved = shadow.forward(call);
    const std::optional<Lwk> owner = moved > 0 ? find_owner(shadow, path.view()) : std::nullopt;
    if (owner && path.view().ends_with("pagemap")) {
        const uint64_t offset = offset_of_read(call, moved);
        for_each_buffer(call, moved, [&](uint64_t buffer, uint64_t size, uint64_t before) {
            correct_pagemap(*owner, buffer, size, offset + before);
        });
    } else if (owner) {
        for_each_buffer(call, moved, [&](uint64_t buffer, uint64_t size, uint64_t) {
            clear_references(shadow, *owner, buffer, size);
        });
    }
    return moved;
}

// It would describe the window.
std::optional<long> refuse_page_scan(Shadow& shadow, const nagi_request& call)
{
    constexpr uint32_t scan_request = _IOWR('f', 16, uint64_t[12]); // Newer than the headers.
    if (static_cast<uint32_t>(call.args[1]) != scan_request)
        return std::nullopt;
    Path path;
    const bool is_ours = locate_page_file(call.args[0], path) && find_owner(shadow, path.view());
    return is_ours ? std::optional<long>(-ENOTTY) : std::nullopt;
}

} // namespace nagi::view
