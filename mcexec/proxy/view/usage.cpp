#include "mcexec/proxy/view/usage.h"

namespace nagi::view {
namespace {

constexpr std::pair<string_view, uint64_t Usage::*> fields[] = {
    {"Rss", &Usage::rss},
    {"Pss", &Usage::pss},
    {"Pss_Dirty", &Usage::pss_dirty},
    {"Pss_Anon", &Usage::pss_anon},
    {"Pss_File", &Usage::pss_file},
    {"Pss_Shmem", &Usage::pss_shmem},
    {"Shared_Clean", &Usage::shared_clean},
    {"Shared_Dirty", &Usage::shared_dirty},
    {"Private_Clean", &Usage::private_clean},
    {"Private_Dirty", &Usage::private_dirty},
    {"Referenced", &Usage::referenced},
    {"Anonymous", &Usage::anonymous},
    {"AnonHugePages", &Usage::anon_huge_pages},
    {"ShmemPmdMapped", &Usage::shmem_pmd_mapped},
    {"FilePmdMapped", &Usage::file_pmd_mapped},
    {"Shared_Hugetlb", &Usage::shared_hugetlb},
    {"Private_Hugetlb", &Usage::private_hugetlb},
    {"Swap", &Usage::swap},
    {"SwapPss", &Usage::swap_pss},
    {"Locked", &Usage::locked},
};

uint64_t Usage::*find_field(string_view name)
{
    for (const auto& [known, field] : fields) {
        if (name == known)
            return field;
    }
    return nullptr;
}

} // namespace

Usage Usage::of_region(const Lwk& lwk, const nagi_segment& region)
{
    const nagi_resident_facts resident = lwk.resident(region.start).value_or(nagi_resident_facts{});
    Usage usage{};
    usage.rss = usage.anonymous = resident.total / kibibyte;
    usage.referenced = resident.referenced / kibibyte;
    usage.anon_huge_pages = resident.large / kibibyte;
    usage.swap = usage.swap_pss = resident.far / kibibyte;
    usage.shared_dirty = resident.shared / kibibyte;
    usage.private_dirty = usage.rss - usage.shared_dirty;
    // The LWK does not tell how many share a page. After a fork it is two.
    usage.pss = usage.pss_dirty = usage.pss_anon = usage.private_dirty + usage.shared_dirty / 2;
    usage.locked = is_locked(region) ? usage.pss : 0;
    return usage;
}

Usage Usage::of_entry(MirrorEntries& entries, const nagi_segment& mapping)
{
    Usage usage{};
    while (entries.next_field()) {
        string_view line = entries.lines().line();
        if (const auto field = find_field(take_until(line, ':')))
            usage.*field = number_in(line);
    }
    usage.pss_anon = std::min(usage.pss, usage.anonymous);
    usage.pss_file = usage.pss - usage.pss_anon;
    usage.locked = is_locked(mapping) ? usage.pss : 0;
    return usage;
}

uint64_t Usage::operator[](string_view name) const
{
    const auto field = find_field(name);
    return field ? this->*field : 0;
}

Usage& Usage::operator+=(const Usage& other)
{
    for (const auto& [name, field] : fields)
        this->*field += other.*field;
    return *this;
}

} // namespace nagi::view
