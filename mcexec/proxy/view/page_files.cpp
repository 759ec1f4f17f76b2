#include "mcexec/proxy/view/page_files.h"

#include <linux/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mcexec/proxy/view/mappings.h"
#include "mcexec/proxy/view/snapshot.h"

namespace nagi::view {
namespace {

std::optional<Lwk> owner_if_named(Shadow& shadow, int descriptor, string_view name)
{
    Path path;
    if (descriptor < 0 || path.locate(descriptor) < 0 || after_last(path.view(), '/') != name)
        return std::nullopt;
    return find_owner(shadow, path.view());
}

// Only Linux tells a frame's number, to those who may know it.
uint64_t pagemap_entry(uint8_t facts, uint64_t linux_entry)
{
    const uint64_t frame = linux_entry >> 63 ? linux_entry % (uint64_t{1} << 55) : 0;
    const auto bit = [facts](nagi_page_fact fact, int place) {
        return uint64_t{(facts & fact) != 0} << place;
    };
    return bit(NAGI_PAGE_PRESENT, 63) | bit(NAGI_PAGE_FAR, 62) | bit(NAGI_PAGE_GUARDED, 57) |
           bit(NAGI_PAGE_EXCLUSIVE, 56) | bit(NAGI_PAGE_CHANGED, 55) | frame;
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
void clear_references(const Lwk& lwk, uint64_t buffer, uint64_t size)
{
    enum { All = 1, Anonymous = 2, SoftDirty = 4 };
    std::array<char, 16> text{};
    copy_from_program(text.data(), buffer, std::min(size, text.size()));
    if (const uint64_t what = number_in({text.data(), text.size()});
        what == All || what == Anonymous || what == SoftDirty)
        lwk.forget(what == SoftDirty ? NAGI_USE_WRITES : NAGI_USE_REFERENCES);
}

// PROCMAP_QUERY and PAGEMAP_SCAN are newer than the headers.
struct Query {
    enum Flag { Shared = 0x8, OrNext = 0x10, WithFile = 0x20 };
    uint64_t size, flags, address;
    uint64_t start, end, rights, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};
constexpr uint32_t query_request = _IOWR('f', 17, Query), scan_request = _IOWR('f', 16, uint64_t[12]);

long describe_region(const Mappings& mappings, const nagi_segment& region, Query& query)
{
    const Mappings::Name name = mappings.name_of(region);
    const size_t size = name.view().empty() || query.name_size == 0 ? 0 : name.view().size() + 1;
    if (size > query.name_size)
        return -ENAMETOOLONG;
    query = {query.size,
             query.flags,
             query.address,
             region.start,
             region.end,
             rights_of(region),
             page_size_of(region),
             0,
             0,
             0,
             0,
             static_cast<uint32_t>(size),
             0,
             query.name,
             query.build_id};
    return copy_to_program(query.name, name.c_str(), size);
}

long find_mapping(const Subject& subject, int original, Query& query)
{
    Mappings mappings(subject, original);
    while (const std::optional<nagi_segment> mapping = mappings.next()) {
        if (mapping->start > query.address && !(query.flags & Query::OrNext))
            break;
        const uint64_t rights =
            rights_of(*mapping) | (mapping->flags & NAGI_REGION_SHARED ? Query::Shared : 0);
        if (mapping->end <= query.address || (query.flags & (Query::OrNext - 1) & ~rights))
            continue;
        if (!is_mirror(*mapping)) {
            if (!(query.flags & Query::WithFile))
                return describe_region(mappings, *mapping, query);
            continue;
        }
        Query exact = query;
        exact.size = sizeof exact;
        exact.flags &= Query::WithFile;
        exact.address = mapping->start;
        if (const long result = linux_call(SYS_ioctl, original, query_request, &exact); result != -ENOENT) {
            exact.size = query.size, exact.flags = query.flags, exact.address = query.address;
            query = exact;
            return result;
        }
    }
    return -ENOENT;
}

std::optional<long> answer_query(Shadow& shadow, int descriptor, uint64_t address)
{
    Path path;
    if (descriptor < 0 || path.locate(descriptor) < 0 || !name_snapshots_file(path) ||
        after_last(path.view(), '/') != "maps")
        return std::nullopt;
    const std::optional<File> file = find_file(shadow, path.view());
    const Descriptor original = path.open(O_RDONLY | O_CLOEXEC);
    if (!file || !original)
        return -ESRCH;
    Query query{};
    if (copy_from_program(&query.size, address, sizeof query.size) < 0 ||
        copy_from_program(&query, address, std::min(query.size, sizeof query)) < 0)
        return -EFAULT;

    // Linux judges the request, and finds nothing up there.
    Query trial = query;
    trial.size = query.size > page_size ? query.size : std::min(query.size, sizeof trial);
    trial.address = UINT64_MAX - page_size;
    if (const long verdict = linux_call(SYS_ioctl, original.get(), query_request, &trial); verdict != -ENOENT)
        return verdict;
    const long result = find_mapping(file->subject, original.get(), query);
    shadow.forget_io();
    return result < 0 ? result : copy_to_program(address, &query, std::min(query.size, sizeof query));
}

} // namespace

void watch_if_needed(Shadow& shadow, string_view opened_path)
{
    if (opened_path.starts_with("/proc/") &&
        is_among(after_last(opened_path, '/'), {"pagemap", "clear_refs"}))
        shadow.process().settings.watches_descriptors = true;
}

long serve_watched(Shadow& shadow, const nagi_request& call)
{
    const auto [descriptor, buffer, size, offset, unused, unused_too] = call.args;
    const bool writes = call.number == SYS_write || call.number == SYS_pwrite64;
    const long result = shadow.forward(call);
    const auto owner =
        result > 0 ? owner_if_named(shadow, descriptor, writes ? "clear_refs" : "pagemap") : std::nullopt;
    if (owner && writes)
        clear_references(*owner, buffer, result);
    else if (owner)
        correct_pagemap(*owner, buffer, result,
                        call.number == SYS_pread64 ? offset
                                                   : linux_call(SYS_lseek, descriptor, 0, SEEK_CUR) - result);
    return result;
}

std::optional<long> control_view(Shadow& shadow, const nagi_request& call)
{
    const auto request = static_cast<uint32_t>(call.args[1]);
    if (request == scan_request && owner_if_named(shadow, call.args[0], "pagemap"))
        return -ENOTTY; // It would describe the window.
    return request == query_request ? answer_query(shadow, call.args[0], call.args[2]) : std::nullopt;
}

} // namespace nagi::view
