// The machine's memory, the times of its CPUs, and lists of them.
#include <fcntl.h>

#include "mcexec/proxy/view/bits.h"
#include "mcexec/proxy/view/files.h"
#include "mcexec/proxy/view/topology.h"

namespace nagi::view {
namespace {

// In bytes.
struct Memory {
    uint64_t total = 0;
    uint64_t free = 0;
};

Memory memory_of(const Lwk& lwk, std::optional<unsigned> only_node)
{
    const nagi_machine_facts facts = lwk.machine().value_or(nagi_machine_facts{});
    Memory memory;
    for (unsigned node = 0; node < NAGI_MAX_NODES; ++node) {
        if (node == only_node.value_or(node)) {
            memory.total += facts.total_pages[node] * page_size;
            memory.free += std::min(facts.free_pages[node], facts.total_pages[node]) * page_size;
        }
    }
    return memory;
}

// The LWK's memory is free or anonymous: it has no cache and no swap. Gives nothing for a line to keep.
std::optional<uint64_t> amount_named(string_view key, const Memory& memory)
{
    if (is_among(key, {"MemTotal", "CommitLimit"}))
        return memory.total;
    if (is_among(key, {"MemFree", "MemAvailable"}))
        return memory.free;
    if (is_among(key, {"MemUsed", "Active", "Active(anon)", "AnonPages", "Committed_AS"}))
        return memory.total - memory.free;
    if (key.starts_with("Huge") || key.starts_with("Vmalloc") || key.starts_with("DirectMap"))
        return std::nullopt;
    return 0;
}

// The CPUs that were online before any was reserved: those of one node, or all.
std::optional<nagi_cpu_mask> recorded_cpus(std::optional<uint64_t> node)
{
    Text<100> path;
    path << Topology::of_job().record() << "/sys/devices/system/";
    if (node)
        path << "node/node" << *node << "/cpulist";
    else
        path << "cpu/online";
    const Descriptor file = Path(path.view()).open(O_RDONLY | O_CLOEXEC);
    Lines lines(file.get());
    return lines.next() ? std::optional(parse_cpu_list(lines.line())) : std::nullopt;
}

// A device on node -1 is near to every CPU. So is each to a card's.
std::optional<nagi_cpu_mask> cpus_near_device(const Subject& subject)
{
    if (Topology::of_job().is_card())
        return recorded_cpus(std::nullopt);
    const Descriptor file = subject.open_beside("numa_node");
    Lines lines(file.get());
    string_view node = lines.next() ? lines.line() : "";
    return recorded_cpus(take_number(node));
}

enum class Form { Mask, List };

void write_device_cpus(const Subject& subject, int original, Form form, Output& out)
{
    const std::optional<nagi_cpu_mask> cpus = cpus_near_device(subject);
    Lines lines(original);
    lines.next();
    if (!cpus)
        out << lines.line();
    else if (form == Form::Mask)
        Bits(*cpus).write_mask(lines.line(), out);
    else
        Bits(*cpus).write_list(out);
    out << '\n';
}

// Fills the gaps that Linux leaves in /proc/stat for its offline CPUs.
class AbsentCpus {
public:
    explicit AbsentCpus(const Lwk& lwk) : online_(recorded_cpus(std::nullopt).value_or(nagi_cpu_mask{}))
    {
        constexpr uint64_t tick_ns = 10'000'000;
        const nagi_cpu_mask cores = lwk.machine().value_or(nagi_machine_facts{}).cores;
        for (unsigned cpu = 0; cpu < NAGI_MAX_CPUS; ++cpu) {
            const std::optional<nagi_core_facts> core = Bits(cores).has(cpu) ? lwk.core(cpu) : std::nullopt;
            if (!core)
                continue;
            online_.words[cpu / 64] |= 1ULL << cpu % 64;
            ticks_[cpu] = {core->busy_ns / tick_ns, core->idle_ns / tick_ns};
            busy += ticks_[cpu].busy;
            idle += ticks_[cpu].idle;
            interrupts += core->interrupts;
            switches += core->switches;
        }
    }

    // Writes the lines that belong before Linux's line for `next_present`.
    void write_below(uint64_t next_present, Output& out)
    {
        for (; cpu_ < std::min<uint64_t>(next_present, NAGI_MAX_CPUS); ++cpu_) {
            if (Bits(online_).has(cpu_))
                out << "cpu" << cpu_ << ' ' << ticks_[cpu_].busy << " 0 0 " << ticks_[cpu_].idle
                    << " 0 0 0 0 0 0\n";
        }
        cpu_ = next_present + 1;
    }

    // Sums over the LWK's cores.
    uint64_t busy = 0, idle = 0, interrupts = 0, switches = 0;

private:
    struct Ticks {
        uint64_t busy, idle;
    };

    nagi_cpu_mask online_;
    std::array<Ticks, NAGI_MAX_CPUS> ticks_{};
    uint64_t cpu_ = 0;
};

// Copies a line, with something added to each of the numbers that `rest` starts with.
void add_to_line(Lines& lines, string_view rest, std::initializer_list<uint64_t> amounts, Output& out)
{
    out << string_view(lines.line().data(), rest.data());
    for (const uint64_t amount : amounts) {
        while (take(rest, " "))
            out << ' ';
        out << take_number(rest).value_or(0) + amount;
    }
    lines.copy_from(rest, out);
}

// Linux's CPUs are no part of a card. Its lines on processes and on the time of boot hold there too.
void write_card_times(AbsentCpus& cores, int original, Output& out)
{
    out << "cpu  " << cores.busy << " 0 0 " << cores.idle << " 0 0 0 0 0 0\n";
    cores.write_below(NAGI_MAX_CPUS, out);
    out << "intr " << cores.interrupts << "\nctxt " << cores.switches << '\n';
    for (Lines lines(original); lines.next();) {
        string_view line = lines.line();
        if (!line.starts_with("cpu") && !is_among(take_word(line), {"intr", "ctxt"}))
            lines.copy(out);
    }
}

} // namespace

// A node's file has "Node N " before each key.
void write_meminfo(const Subject& subject, int original, Output& out)
{
    constexpr size_t amount_column = 24;
    const Memory memory = memory_of(subject.lwk, subject.node);
    for (Lines lines(original); lines.next();) {
        string_view value = lines.line();
        const string_view label = take_until(value, ':');
        const string_view key = after_last(label, ' ');
        const size_t column = label.size() - key.size() + amount_column;
        if (const std::optional<uint64_t> bytes = amount_named(key, memory))
            (out << label << ": ").align_right(*bytes / kibibyte, column) << " kB\n";
        else
            lines.copy(out);
    }
}

void write_cpu_times(const Subject& subject, int original, Output& out)
{
    AbsentCpus absent(subject.lwk);
    if (Topology::of_job().is_card())
        return write_card_times(absent, original, out);
    for (Lines lines(original); lines.next();) {
        string_view rest = lines.line();
        if (take(rest, "cpu ")) {
            add_to_line(lines, rest, {absent.busy, 0, 0, absent.idle}, out);
        } else if (take(rest, "cpu")) {
            absent.write_below(number_in(rest), out);
            lines.copy(out);
        } else if (take(rest, "intr ")) {
            absent.write_below(NAGI_MAX_CPUS, out);
            add_to_line(lines, rest, {absent.interrupts}, out);
        } else if (take(rest, "ctxt ")) {
            add_to_line(lines, rest, {absent.switches}, out);
        } else {
            lines.copy(out);
        }
    }
}

void write_job_cores(const Subject& subject, int /*original*/, Output& out)
{
    Bits(subject.process.job_cores).write_list(out);
    out << '\n';
}

void write_memory_nodes(const Subject& subject, int /*original*/, Output& out)
{
    const __u64 nodes = subject.lwk.memory_nodes();
    Bits(nodes).write_list(out);
    out << '\n';
}

void write_device_cpu_mask(const Subject& subject, int original, Output& out)
{
    write_device_cpus(subject, original, Form::Mask, out);
}

void write_device_cpu_list(const Subject& subject, int original, Output& out)
{
    write_device_cpus(subject, original, Form::List, out);
}

void write_unknown_node(const Subject& /*subject*/, int /*original*/, Output& out) { out << "-1\n"; }

void correct_sysinfo(const Lwk& lwk, struct sysinfo& info)
{
    const Memory memory = memory_of(lwk, std::nullopt);
    info.totalram = memory.total;
    info.freeram = memory.free;
    info.sharedram = info.bufferram = info.totalswap = info.freeswap = info.totalhigh = info.freehigh = 0;
    info.mem_unit = 1;
}

} // namespace nagi::view
