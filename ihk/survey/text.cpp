// A survey as tables for people, and in Prometheus's text format.
#include <fmt/core.h>

#include <algorithm>

#include "common/size.h"
#include "ihk/lib/instance.h"
#include "ihk/survey/survey.h"

namespace nagi::ihk {
namespace {

using Row = std::vector<std::string>;
using Table = std::vector<Row>; // The first row has the headings.
using std::to_string;

std::string render(const Table& table)
{
    if (table.size() == 1)
        return "";
    std::vector<size_t> widths(table[0].size());
    for (const Row& row : table)
        std::ranges::transform(row, widths, widths.begin(),
                               [](auto& cell, size_t width) { return std::max(cell.size(), width); });
    std::string text = "\n";
    for (const Row& row : table) {
        for (size_t column = 0; column + 1 < row.size(); column++)
            text += fmt::format("{:{}}  ", row[column], widths[column]);
        text += row.back() + '\n';
    }
    return text;
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

Table owners_table(const Survey& survey)
{
    Table table{{"OWNER", "STATUS", "CPUS", "USERS", "DEVICE"}};
    const auto add = [&](const Partition& owner, std::string_view status, const std::string& users) {
        table.push_back({owner.name, std::string(status), or_dash(format_cpus(owner.cpus)), users,
                         to_string(owner.device)});
    };
    add(survey.in_linux, "-", "-");
    if (!survey.pool.cpus.empty())
        add(survey.pool, "-", "-");
    for (const CardSurvey& card : survey.cards) {
        if (!card.pool.cpus.empty())
            add(card.pool, "-", "-");
    }
    for (const InstanceSurvey& instance : survey.instances)
        add(instance, name_of(instance.status), instance.users);
    if (survey.cards.empty() && std::ranges::none_of(survey.instances, &Partition::device))
        std::ranges::for_each(table, [](Row& row) { row.pop_back(); });
    return table;
}

Table cards_table(const Survey& survey)
{
    Table table{{"DEVICE", "BUS", "NEAR-NODE", "CORES", "MEMORY", "FOR-COPIES", "COPIED", "PROCESSOR"}};
    for (const auto& [status, processor, pool] : survey.cards)
        table.push_back({to_string(status.index), status.bus_address,
                         status.linux_node >= 0 ? to_string(status.linux_node) : "-",
                         to_string(status.cpu_count), format_size(status.bytes),
                         format_size(status.bytes_for_copies), format_size(status.copied_bytes),
                         or_dash(processor)});
    return table;
}

Table memory_table(const Survey& survey)
{
    Table table{{"OWNER", "NODE", "MEMORY", "FREE"}};
    for (const Partition* partition : survey.partitions()) {
        for (const NodeMemory& memory : partition->memory)
            table.push_back({partition->name, to_string(memory.node), format_size(memory.total),
                             format_size(memory.free)});
    }
    return table;
}

// Zeros if the core is new, or its LWK has booted again since.
nagi_core_counters counters_before(unsigned device, const nagi_cpu_status& now, const Survey& earlier)
{
    for (const InstanceSurvey& instance : earlier.instances) {
        for (const nagi_cpu_status& then : instance.cores) {
            const auto grew = [&](const Counter& one) {
                return then.counters.*one.field <= now.counters.*one.field;
            };
            if (instance.device == device && then.route.cpu == now.route.cpu &&
                std::ranges::all_of(counters, grew))
                return then.counters;
        }
    }
    return {};
}

std::string job_on(const InstanceSurvey& instance, uint32_t cpu)
{
    for (const JobSurvey& job : instance.jobs) {
        if (std::ranges::count(job.cpus, cpu) != 0)
            return to_string(job.status.pid);
    }
    return "-";
}

Table cores_table(const Survey& survey, const Survey* earlier)
{
    Table table{{"CPU", "NODE", "OWNER", "SERVED-BY", "STATE", "JOB", "INTERRUPTS", "SYSCALLS", "FORWARDED",
                 "FAULTS", "MHZ"}};
    for (const InstanceSurvey& instance : survey.instances) {
        for (const nagi_cpu_status& core : instance.cores) {
            const nagi_core_counters &now = core.counters,
                                     then = earlier ? counters_before(instance.device, core, *earlier)
                                                    : nagi_core_counters{};
            const char* const state = is_frozen(instance.status)               ? "frozen"
                                      : instance.status != NAGI_STATUS_RUNNING ? "stopped"
                                      : core.idle                              ? "idle"
                                                                               : "busy";
            table.push_back({to_string(core.route.cpu), to_string(core.node), instance.name,
                             to_string(core.route.linux_cpu), state, job_on(instance, core.route.cpu),
                             to_string(now.interrupts - then.interrupts),
                             to_string(now.syscalls - then.syscalls),
                             to_string(now.forwarded - then.forwarded), to_string(now.faults - then.faults),
                             core.frequency_khz != 0 ? to_string((core.frequency_khz + 500) / 1000) : "-"});
        }
    }
    return table;
}

Table jobs_table(const Survey& survey)
{
    Table table{{"JOB", "USER", "OWNER", "CPUS", "PROCESSES", "THREADS", "MEMORY", "COMMAND"}};
    for (const InstanceSurvey& instance : survey.instances) {
        for (const auto& [status, user, command, cpus] : instance.jobs)
            table.push_back({to_string(status.pid), user, instance.name, or_dash(format_cpus(cpus)),
                             to_string(status.processes), to_string(status.threads),
                             format_size(status.resident), command});
    }
    return table;
}

std::string label(std::string_view name, std::string_view value)
{
    std::string text = fmt::format("{}=\"", name);
    for (const char letter : value)
        text += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    return text + '"';
}

// Prometheus wants the samples of one metric together, under one heading.
class Metrics {
public:
    template <class Value>
    void add(const std::string& name, const char* help, const std::string& labels, Value value)
    {
        auto family = std::ranges::find(families_, name, &Family::name);
        if (family == families_.end()) {
            const char* const type = name.ends_with("_total") ? "counter" : "gauge";
            family = families_.insert(
                family, {name, fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type)});
        }
        family->text += fmt::format("{}{{{}}} {}\n", name, labels, value);
    }

    std::string text() const
    {
        std::string all;
        for (const Family& family : families_)
            all += family.text;
        return all;
    }

private:
    struct Family {
        std::string name, text;
    };
    std::vector<Family> families_;
};

// The host's partitions have no label for their device.
std::string labels_of(const Partition& partition)
{
    const std::string owner = label("owner", partition.name);
    return partition.device == host_device ? owner
                                           : owner + ',' + label("device", to_string(partition.device));
}

void add_card(Metrics& metrics, const nagi_device_status& card)
{
    const std::string device = label("device", to_string(card.index));
    metrics.add("nagi_card_copy_room_bytes",
                "The card's memory for copies of programs and private file pages.", device,
                card.bytes_for_copies);
    metrics.add("nagi_card_copied_bytes", "The part of it that is in use.", device, card.copied_bytes);
}

void add_partition(Metrics& metrics, const Partition& partition)
{
    const std::string owner = labels_of(partition);
    for (const uint32_t cpu : partition.cpus)
        metrics.add("nagi_cpu_owner", "Who has the CPU.", owner + ',' + label("cpu", to_string(cpu)), 1);
    for (const NodeMemory& memory : partition.memory) {
        const std::string labels = owner + ',' + label("node", to_string(memory.node));
        metrics.add("nagi_memory_bytes", "Memory that the owner has on the node.", labels, memory.total);
        metrics.add("nagi_memory_free_bytes", "The part of it that is free.", labels, memory.free);
    }
}

void add_core(Metrics& metrics, const std::string& owner, const nagi_cpu_status& core)
{
    const std::string labels = owner + ',' + label("cpu", to_string(core.route.cpu));
    if (core.frequency_khz != 0)
        metrics.add("nagi_lwk_frequency_hertz", "The core's real frequency while it was last awake.", labels,
                    core.frequency_khz * 1000);
    for (const Counter& counter : counters) {
        const uint64_t value = core.counters.*counter.field;
        if (counter.field == &nagi_core_counters::linux_wait_ns)
            metrics.add("nagi_lwk_linux_wait_seconds_total", counter.help, labels, value / 1e9);
        else
            metrics.add(fmt::format("nagi_lwk_{}_total", counter.name), counter.help, labels, value);
    }
}

void add_instance(Metrics& metrics, const InstanceSurvey& instance)
{
    const std::string owner = labels_of(instance);
    for (const uint64_t status : {NAGI_STATUS_INACTIVE, NAGI_STATUS_RUNNING, NAGI_STATUS_FREEZING,
                                  NAGI_STATUS_FROZEN, NAGI_STATUS_PANIC, NAGI_STATUS_HUNG})
        metrics.add("nagi_instance_status", "1 for the instance's status, and 0 for the others.",
                    owner + ',' + label("status", name_of(status)), int{status == instance.status});
    metrics.add("nagi_jobs", "Jobs that are running.", owner, instance.jobs.size());
    for (const nagi_cpu_status& core : instance.cores)
        add_core(metrics, owner, core);
    for (const auto& [status, user, command, cpus] : instance.jobs) {
        const std::string labels =
            fmt::format("{},{},{},{},{}", owner, label("pid", to_string(status.pid)), label("user", user),
                        label("command", command), label("cpus", format_cpus(cpus)));
        metrics.add("nagi_job_processes", "The job's processes.", labels, status.processes);
        metrics.add("nagi_job_threads", "The job's threads.", labels, status.threads);
        metrics.add("nagi_job_resident_bytes", "LWK memory that the job has mapped.", labels,
                    status.resident);
    }
}

} // namespace

const std::array<Counter, 14> counters{{
    {"syscalls", &nagi_core_counters::syscalls, "System calls, forwarded or not."},
    {"forwarded", &nagi_core_counters::forwarded, "System calls that needed Linux."},
    {"faults", &nagi_core_counters::faults, "Exceptions raised by programs."},
    {"interrupts", &nagi_core_counters::interrupts, "Interrupts of all kinds."},
    {"timer_interrupts", &nagi_core_counters::timer_interrupts, "Interrupts from the timer."},
    {"core_interrupts", &nagi_core_counters::core_interrupts, "Interrupts from another LWK core."},
    {"linux_interrupts", &nagi_core_counters::linux_interrupts, "Interrupts from Linux."},
    {"shootdowns", &nagi_core_counters::shootdowns, "TLB flushes done for another core."},
    {"switches", &nagi_core_counters::switches, "Switches between threads."},
    {"trips", &nagi_core_counters::trips, "Requests to Linux, for calls, faults and signals."},
    {"doorbells", &nagi_core_counters::doorbells, "Interrupts sent to Linux."},
    {"linux_wait_ns", &nagi_core_counters::linux_wait_ns, "Time that threads waited for Linux."},
    {"read_bytes", &nagi_core_counters::bytes_read, "Bytes that programs read."},
    {"written_bytes", &nagi_core_counters::bytes_written, "Bytes that programs wrote."},
}};

std::vector<const Partition*> Survey::partitions() const
{
    std::vector<const Partition*> all{&in_linux, &pool};
    for (const CardSurvey& card : cards)
        all.push_back(&card.pool);
    for (const InstanceSurvey& instance : instances)
        all.push_back(&instance);
    return all;
}

std::string printable(std::string_view text)
{
    std::string plain(text);
    std::ranges::replace_if(
        plain, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return plain;
}

std::string as_tables(const Survey& survey, const Survey* earlier)
{
    const std::string title =
        earlier ? fmt::format("\nIn the last {:.1f} s:\n", survey.time - earlier->time) : "";
    return title + render(owners_table(survey)).substr(1) + render(cards_table(survey)) +
           render(memory_table(survey)) + render(cores_table(survey, earlier)) + render(jobs_table(survey)) +
           (survey.instances.empty() ? "\nNo LWK is booted: mcreboot.sh boots one.\n" : "");
}

std::string as_prometheus(const Survey& survey)
{
    Metrics metrics;
    for (const Partition* partition : survey.partitions())
        add_partition(metrics, *partition);
    for (const CardSurvey& card : survey.cards)
        add_card(metrics, card.status);
    for (const InstanceSurvey& instance : survey.instances)
        add_instance(metrics, instance);
    return metrics.text();
}

} // namespace nagi::ihk
