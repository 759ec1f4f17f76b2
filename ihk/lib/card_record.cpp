#include "ihk/lib/card_record.h"

#include <fmt/core.h>

#include "ihk/lib/record_draft.h"
#include "ihk/lib/topology_record.h"

namespace nagi {
namespace {

using Path = RecordDraft::Path;

const Path cpus = "sys/devices/system/cpu", nodes = "sys/devices/system/node", only_node = nodes / "node0";

// One package and one node, whose CPUs are each a core.
class CardWriter {
public:
    CardWriter(const nagi_device_status& card, RecordDraft& draft)
        : card_(card), draft_(draft), all_{0, card.cpu_count - 1}
    {
    }

    void write()
    {
        for (const char* path :
             {"proc", "sys", "sys/bus", "sys/bus/cpu", "sys/bus/node", "sys/devices", "sys/devices/system"})
            draft_.make_directory(path, RecordDraft::placeholder);
        for (const Path& path :
             {cpus, nodes, only_node, Path("sys/bus/cpu/devices"), Path("sys/bus/node/devices")})
            draft_.make_directory(path);

        for (const char* name : {"online", "possible", "present"})
            put(cpus / name, list_of(all_));
        for (const char* name : {"offline", "isolated"})
            put(cpus / name, "");
        put(cpus / "kernel_max", std::to_string(NAGI_MAX_CPUS - 1));
        write_node();

        std::string processors;
        for (unsigned cpu = 0; cpu < card_.cpu_count; cpu++) {
            write_cpu(cpu);
            processors += describe_processor(cpu);
        }
        draft_.make_file("proc/cpuinfo", processors);
    }

private:
    struct Span {
        unsigned first, last;
    };

    static std::string list_of(Span span)
    {
        return span.first == span.last ? std::to_string(span.first)
                                       : fmt::format("{}-{}", span.first, span.last);
    }

    // As "ff,00000027", with as many digits as all the CPUs need.
    std::string mask_of(Span span) const
    {
        std::string text;
        for (unsigned digit = all_.last / 4 + 1; digit-- > 0;) {
            unsigned bits = 0;
            for (unsigned cpu = 4 * digit + 4; cpu-- > 4 * digit;)
                bits = bits << 1 | (cpu >= span.first && cpu <= span.last);
            text += fmt::format("{:x}{}", bits, digit != 0 && digit % 8 == 0 ? "," : "");
        }
        return text;
    }

    void put(const Path& path, const std::string& line) { draft_.make_file(path, line + '\n'); }

    void link_in(const Path& directory, const Path& target)
    {
        draft_.make_link(directory / target.filename(), target.lexically_relative(directory));
    }

    void write_node()
    {
        for (const char* name : {"online", "possible", "has_cpu", "has_memory", "has_normal_memory"})
            put(nodes / name, "0");
        put(only_node / "cpulist", list_of(all_));
        put(only_node / "cpumap", mask_of(all_));
        put(only_node / "distance", "10");
        // The proxy puts the LWK's amounts into the lines of Linux's file.
        draft_.make_file(only_node / "meminfo", "", RecordDraft::placeholder);
        link_in("sys/bus/node/devices", only_node);
    }

    void write_cpu(unsigned cpu)
    {
        const Path folder = cpus / fmt::format("cpu{}", cpu), topology = folder / "topology";
        draft_.make_directory(folder);
        put(folder / "online", "1");
        link_in(folder, only_node);
        link_in(only_node, folder);
        link_in("sys/bus/cpu/devices", folder);

        draft_.make_directory(topology);
        put(topology / "core_id", std::to_string(cpu));
        put(topology / "physical_package_id", "0");
        const Span own{cpu, cpu};
        for (const auto& [name, span] : {std::pair{"thread_siblings", own},
                                         {"core_cpus", own},
                                         {"core_siblings", all_},
                                         {"package_cpus", all_}}) {
            put(topology / name, mask_of(span));
            put(topology / fmt::format("{}_list", name), list_of(span));
        }
    }

    std::string describe_processor(unsigned cpu) const
    {
        return fmt::format("processor\t: {0}\nmodel name\t: {1}\ncpu MHz\t\t: {2}.{3:03}\nphysical id\t: 0\n"
                           "siblings\t: {4}\ncore id\t\t: {0}\ncpu cores\t: {4}\n\n",
                           cpu, card_.processor, card_.cycles_khz / 1000, card_.cycles_khz % 1000,
                           card_.cpu_count);
    }

    const nagi_device_status& card_;
    RecordDraft& draft_;
    Span all_;
};

} // namespace

void record_card(const nagi_device_status& card, const char* record)
{
    forget_topology(record);
    RecordDraft::publish(record, [&](RecordDraft& draft) { CardWriter(card, draft).write(); });
}

} // namespace nagi
