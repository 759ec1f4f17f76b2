#include "mcexec/proxy/view/maps_query.h"

#include <linux/ioctl.h>
#include <sys/mman.h>

#include "mcexec/proxy/view/mappings.h"
#include "mcexec/proxy/view/snapshot.h"

namespace nagi::view {
namespace {

// It is newer than the headers.
struct Query {
    enum Flag { Shared = 0x8, OrNext = 0x10, WithFile = 0x20 };
    uint64_t size, flags, address;
    uint64_t start, end, rights, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};
constexpr uint32_t query_request = _IOWR('f', 17, Query);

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
        if (!is_named_by_linux(*mapping)) {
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

std::optional<long> answer_maps_query(Shadow& shadow, const nagi_request& call)
{
    return static_cast<uint32_t>(call.args[1]) == query_request
               ? answer_query(shadow, call.args[0], call.args[2])
               : std::nullopt;
}

} // namespace nagi::view
