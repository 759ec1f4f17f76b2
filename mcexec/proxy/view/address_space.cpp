// maps, smaps, smaps_rollup and numa_maps.
#include <linux/mempolicy.h>
#include <sys/mman.h>

#include "mcexec/proxy/view/bits.h"
#include "mcexec/proxy/view/usage.h"

namespace nagi::view {
namespace {

constexpr size_t name_column = 73;
constexpr size_t amount_column = 24;

bool has(const nagi_segment& mapping, uint32_t flag) { return (mapping.flags & flag) != 0; }

void write_heading(const nagi_segment& range, string_view name, Output& out)
{
    out << Hex{range.start, 8} << '-' << Hex{range.end, 8} << ' ' << (range.rights & PROT_READ ? 'r' : '-')
        << (range.rights & PROT_WRITE ? 'w' : '-') << (range.rights & PROT_EXEC ? 'x' : '-')
        << "p 00000000 00:00 0 ";
    if (!name.empty())
        out.pad_to(name_column) << name;
    out << '\n';
}

void write_heading(Mappings& mappings, const nagi_segment& mapping, Output& out)
{
    if (is_named_by_linux(mapping))
        mappings.mirror().lines().copy(out);
    else
        write_heading(mapping, mappings.name_of(mapping).view(), out);
}

void write_amount(string_view name, uint64_t amount, string_view unit, Output& out)
{
    (out << name << ": ").align_right(amount, amount_column) << unit << '\n';
}

// Each version of Linux has its own fields, so those of its first entry serve as the model.
using Model = Text<2048>;

Model read_model(int smaps)
{
    Model model;
    Lines lines(smaps);
    for (lines.next(); !model.view().ends_with("VmFlags\n") && lines.next();) {
        string_view line = lines.line();
        model << take_until(line, ':') << '\n';
    }
    return model;
}

void write_region_flags(const nagi_segment& region, Output& out)
{
    const bool accounted = (region.rights & PROT_WRITE) != 0 && !has(region, NAGI_REGION_NO_RESERVE);
    const std::pair<bool, string_view> flags[] = {{region.rights & PROT_READ, "rd "},
                                                  {region.rights & PROT_WRITE, "wr "},
                                                  {region.rights & PROT_EXEC, "ex "},
                                                  {true, "mr mw me "},
                                                  {has(region, NAGI_REGION_GROWS_DOWN), "gd "},
                                                  {is_locked(region), "lo "},
                                                  {has(region, NAGI_REGION_DONT_FORK), "dc "},
                                                  {has(region, NAGI_REGION_LOCK_ON_FAULT), "lf "},
                                                  {accounted, "ac "},
                                                  {has(region, NAGI_REGION_NO_RESERVE), "nr "},
                                                  {has(region, NAGI_REGION_HUGETLB), "ht "},
                                                  {has(region, NAGI_REGION_WIPE_ON_FORK), "wf "},
                                                  {has(region, NAGI_REGION_DONT_DUMP), "dd "},
                                                  {Rights{region.rights}.checks_branches(), "bt "},
                                                  {!has(region, NAGI_REGION_SAVED), "sd "},
                                                  {has(region, NAGI_REGION_LARGE_PAGES), "hg "},
                                                  {has(region, NAGI_REGION_SMALL_PAGES), "nh "},
                                                  {has(region, NAGI_REGION_WATCH_MISSING), "um "},
                                                  {has(region, NAGI_REGION_WATCH_WRITES), "uw "},
                                                  {has(region, NAGI_REGION_SEALED), "sl "}};
    out << "VmFlags: ";
    for (const auto& [is_set, letters] : flags) {
        if (is_set)
            out << letters;
    }
    out << '\n';
}

void write_region_fields(const Lwk& lwk, const nagi_segment& region, string_view model, Output& out)
{
    const Usage usage = Usage::of_region(lwk, region);
    while (!model.empty()) {
        const string_view name = take_until(model, '\n');
        if (name == "VmFlags")
            write_region_flags(region, out);
        else if (name == "Size")
            write_amount(name, (region.end - region.start) / kibibyte, " kB", out);
        else if (is_among(name, {"KernelPageSize", "MMUPageSize"}))
            write_amount(name, page_size_of(region) / kibibyte, " kB", out);
        else if (name == "THPeligible")
            write_amount(name, !has(region, NAGI_REGION_INELIGIBLE), "", out);
        else if (name == "ProtectionKey")
            write_amount(name, region.rights >> NAGI_KEY_SHIFT, "", out);
        else
            write_amount(name, usage[name], " kB", out);
    }
}

// Linux's flags, with the locks and the seal as the LWK has them.
void write_entry_flags(string_view flags, const nagi_segment& mapping, Output& out)
{
    out << "VmFlags: ";
    for (string_view flag = take_word(flags); !flag.empty(); flag = take_word(flags)) {
        if (!is_among(flag, {"lo", "lf", "??"}))
            out << flag << ' ';
    }
    if (is_locked(mapping))
        out << "lo ";
    if (has(mapping, NAGI_REGION_LOCK_ON_FAULT))
        out << "lf ";
    out << (has(mapping, NAGI_REGION_SEALED) ? "sl \n" : "\n");
}

void write_entry_fields(MirrorEntries& entries, const nagi_segment& mapping, Output& out)
{
    uint64_t pss = 0;
    while (entries.next_field()) {
        string_view value = entries.lines().line();
        const string_view name = take_until(value, ':');
        if (name == "Pss")
            pss = number_in(value);
        if (name == "Locked")
            write_amount(name, is_locked(mapping) ? pss : 0, " kB", out);
        else if (name == "VmFlags")
            write_entry_flags(value, mapping, out);
        else
            entries.lines().copy(out);
    }
}

void write_policy(const nagi_policy& policy, Output& out)
{
    // By MPOL_ number.
    static constexpr string_view modes[] = {
        "default", "prefer", "bind", "interleave", "local", "prefer (many)", "weighted interleave"};
    out << (policy.mode < std::size(modes) ? modes[policy.mode] : "unknown");
    if (policy.flags & MPOL_F_STATIC_NODES)
        out << "=static";
    else if (policy.flags & MPOL_F_RELATIVE_NODES)
        out << "=relative";
    if (policy.nodes != 0)
        Bits(policy.nodes).write_list(out << ':');
}

void write_placement(const Lwk& lwk, const nagi_segment& region, Output& out)
{
    const nagi_resident_facts resident = lwk.resident(region.start).value_or(nagi_resident_facts{});
    write_policy(resident.policy, out << Hex{region.start, 8} << ' ');
    if (has(region, NAGI_REGION_HEAP))
        out << " heap";
    if (has(region, NAGI_REGION_STACK))
        out << " stack";
    if (has(region, NAGI_REGION_HUGETLB))
        out << " huge";
    if (resident.total != 0) {
        const uint64_t unit = page_size_of(region);
        out << " anon=" << resident.total / unit << " dirty=" << resident.total / unit;
        for (unsigned node = 0; node < NAGI_MAX_NODES; ++node) {
            if (resident.by_node[node] != 0)
                out << " N" << node << '=' << resident.by_node[node] / unit;
        }
        out << " kernelpagesize_kB=" << unit / kibibyte;
    }
    out << '\n';
}

// To a program on a card, all memory lies on its one node. Leaves what follows the counts in `rest`.
void merge_nodes(string_view& rest, Output& out)
{
    uint64_t pages = 0;
    while (!rest.empty() && (pages == 0 || rest.starts_with('N'))) {
        if (const string_view word = take_word(rest); word.starts_with('N'))
            pages += number_in(after_last(word, '='));
        else
            out << ' ' << word;
    }
    if (pages != 0)
        out << " N0=" << pages;
}

// Unless the mapping has a policy of its own, Linux shows the shadow's, which only stands for the thread's.
void copy_placement(const Lwk& lwk, const nagi_segment& mapping, Lines& lines, Output& out)
{
    string_view rest = lines.line();
    out << take_word(rest) << ' ';
    if (const string_view first = take_word(rest);
        first == "weighted" || (first == "prefer" && rest.starts_with("(many)")))
        take_word(rest);
    write_policy(lwk.resident(mapping.start).value_or(nagi_resident_facts{}).policy, out);
    if (job_flags & NAGI_JOB_ON_CARD)
        merge_nodes(rest, out);
    lines.copy_from(rest, rest.empty() ? out : out << ' ');
}

// The address of the next line of numa_maps.
uint64_t next_start(Lines& lines)
{
    string_view line = lines.next() ? lines.line() : "";
    return take_number(line, 16).value_or(UINT64_MAX);
}

} // namespace

void write_maps(const Subject& subject, int original, Output& out)
{
    Mappings mappings(subject, original);
    while (const std::optional<nagi_segment> mapping = mappings.next())
        write_heading(mappings, *mapping, out);
}

void write_smaps(const Subject& subject, int original, Output& out)
{
    const Model model = read_model(original);
    Mappings mappings(subject, original);
    while (const std::optional<nagi_segment> mapping = mappings.next()) {
        write_heading(mappings, *mapping, out);
        if (is_mirror(*mapping))
            write_entry_fields(mappings.mirror(), *mapping, out);
        else
            write_region_fields(subject.lwk, *mapping, model.view(), out);
    }
}

void write_smaps_rollup(const Subject& subject, int original, Output& out)
{
    const Descriptor smaps = subject.open_beside("smaps");
    if (!smaps)
        return out.fail(smaps.get());
    Mappings mappings(subject, smaps.get());
    Usage sum{};
    nagi_segment whole{};
    while (const std::optional<nagi_segment> mapping = mappings.next()) {
        sum += is_mirror(*mapping) ? Usage::of_entry(mappings.mirror(), *mapping)
                                   : Usage::of_region(subject.lwk, *mapping);
        whole.start = whole.end == 0 ? mapping->start : whole.start;
        whole.end = mapping->end;
    }
    sum.pss_shmem = std::min(sum.pss_file, find_number(original, "Pss_Shmem:"));
    sum.pss_file -= sum.pss_shmem;

    Lines lines(original);
    if (lines.next())
        write_heading(whole, "[rollup]", out);
    while (lines.next()) {
        string_view line = lines.line();
        const string_view name = take_until(line, ':');
        write_amount(name, sum[name], " kB", out);
    }
}

// Its lines tell neither where a mapping ends nor that it is the vDSO, so maps leads the way.
void write_numa_maps(const Subject& subject, int original, Output& out)
{
    const Descriptor maps = subject.open_beside("maps");
    if (!maps)
        return out.fail(maps.get());
    Mappings mappings(subject, maps.get());
    Lines lines(original);
    uint64_t line_start = next_start(lines);
    while (const std::optional<nagi_segment> mapping = mappings.next()) {
        while (line_start < mapping->start)
            line_start = next_start(lines);
        if (!is_mirror(*mapping))
            write_placement(subject.lwk, *mapping, out);
        else if (line_start == mapping->start)
            copy_placement(subject.lwk, *mapping, lines, out);
    }
}

} // namespace nagi::view
