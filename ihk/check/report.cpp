#include "ihk/check/report.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "admin/node.h"
#include "ihk/lib/file.h"

namespace nagi::ihk {
namespace {

// Turbo differs this much between two runs. A core left at its lowest frequency is several times slower.
constexpr double slowest_share = 0.8;
constexpr double latest_wake_up_ns = 20e6;

class Node {
public:
    explicit Node(std::string root) : root_(std::move(root)) {}

    std::string line(const std::string& path) const { return first_line_of(root_ + path); }
    std::string text(const std::string& path) const { return read_text(root_ + path).value_or(""); }

    bool has(const std::string& path) const
    {
        std::error_code error;
        return std::filesystem::exists(root_ + path, error);
    }

    bool has_entries(const std::string& folder) const
    {
        std::error_code error;
        return !std::filesystem::is_empty(root_ + folder, error) && !error;
    }

    // Of the first CPU.
    std::string cpu_fact(const std::string& name) const
    {
        std::istringstream lines(text("/proc/cpuinfo"));
        for (std::string line; std::getline(lines, line);) {
            if (const size_t colon = line.find(": "); line.starts_with(name + '\t') && colon != line.npos)
                return line.substr(colon + 2);
        }
        return "unknown";
    }

    bool has_flag(const std::string& flag) const
    {
        return (' ' + cpu_fact("flags") + ' ').find(' ' + flag + ' ') != std::string::npos;
    }

private:
    std::string root_;
};

Finding inspect_lockdown(const Node& node)
{
    const std::string modes = node.line("/sys/kernel/security/lockdown");
    if (!modes.empty() && modes.find("[none]") == modes.npos)
        return {Grade::Note, "Lockdown",
                "on: the module must be signed, and boots only the image that it was built with"};
    if (node.line("/sys/module/module/parameters/sig_enforce") == "Y")
        return {Grade::Note, "Lockdown", "off, but modules must be signed"};
    return {Grade::Good, "Lockdown", "off"};
}

Finding inspect_encryption(const Node& node)
{
    for (const char* flag : {"sme", "tdx_guest"}) {
        if (node.has_flag(flag))
            return {Grade::Wrong, "Encryption", fmt::format("Linux encrypts memory ({})", flag),
                    "boot Linux with mem_encrypt=off, and outside a confidential guest"};
    }
    return {Grade::Good, "Encryption", "Linux does not encrypt memory"};
}

// The driver needs one whole page from 4 KiB up to 64 KiB.
Finding inspect_low_memory(const Node& node)
{
    constexpr uint64_t page = 0x1000, limit = 0x10000;
    std::istringstream lines(node.text("/proc/iomem"));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream range(line);
        uint64_t first = 0, last = 0;
        char dash = 0;
        range >> std::hex >> first >> dash >> last;
        first = std::max((first + page - 1) / page * page, page);
        if (line.ends_with(" : System RAM") && first + page <= std::min(last + 1, limit))
            return {Grade::Good, "Low memory", fmt::format("cores can start at {:#x}", first)};
    }
    return {Grade::Wrong, "Low memory", "/proc/iomem shows no System RAM below 64 KiB",
            "remove any memmap= that hides it from Linux's command line, or update the firmware"};
}

Finding inspect_clock(const Node& node)
{
    const std::string source = node.line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    if (std::ranges::count(arch::clock_sources, source) != 0)
        return {Grade::Good, "Clock", source};
    return {Grade::Wrong, "Clock",
            fmt::format("Linux uses '{}', so each reading of a clock is a trip to Linux", source),
            arch::clock_cure};
}

Finding inspect_frequency(const Node& node, unsigned cpu)
{
    const auto fact = [&](const char* name) {
        return node.line(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/{}", cpu, name));
    };
    const auto mhz = [&](const char* name) { return std::strtoul(fact(name).c_str(), nullptr, 10) / 1000; };
    const std::string driver = fact("scaling_driver");
    if (driver.empty())
        return {Grade::Good, "Frequency", "Linux has no driver for it, so the firmware decides"};
    if (fact("scaling_available_governors").find("performance") == std::string::npos)
        return {Grade::Wrong, "Frequency", driver + " has no performance governor",
                "run 'modprobe cpufreq_performance'"};
    const auto limit = mhz("scaling_max_freq"), top = mhz("cpuinfo_max_freq");
    if (limit < top)
        return {Grade::Note, "Frequency",
                fmt::format("{}, limited to {} of {} MHz, and so are jobs", driver, limit, top)};
    return {Grade::Good, "Frequency", fmt::format("{}, up to {} MHz", driver, top)};
}

Finding inspect_hotplug(const Node& node, unsigned cpu)
{
    if (node.line(fmt::format("/sys/devices/system/cpu/cpu{}/online", cpu)).empty())
        return {Grade::Wrong, "Hotplug", fmt::format("Linux cannot take CPU {} offline", cpu),
                "use a kernel with CONFIG_HOTPLUG_CPU"};
    return {Grade::Good, "Hotplug", "Linux can take CPUs offline"};
}

Finding inspect_threads(const Node& node)
{
    if (node.line("/sys/devices/system/cpu/smt/active") == "1")
        return {Grade::Note, "SMT", "on: take whole cores, and release them before you switch it off"};
    return {Grade::Good, "SMT", "off"};
}

Finding inspect_machine_checks(const Node& node)
{
    if (node.has(arch::error_source))
        return {Grade::Good, "Machine checks", "Linux handles them, and so will the LWK"};
    return {Grade::Note, "Machine checks", "Linux does not handle them, so bad memory will go unreported"};
}

Finding inspect_kdump(const Node& node)
{
    if (node.line("/sys/kernel/kexec_crash_loaded") == "1")
        return {Grade::Good, "kdump", "loaded"};
    return {Grade::Note, "kdump", "not loaded, so a crash of Linux would leave no dump"};
}

Finding inspect_iommu(const Node& node)
{
    return {Grade::Good, "IOMMU", node.has_entries("/sys/class/iommu") ? "on" : "off"};
}

Finding excused_if(bool is_virtual, Finding finding)
{
    if (is_virtual && finding.grade == Grade::Wrong)
        return {Grade::Note, finding.subject, finding.fact + ", which proves nothing in a virtual machine"};
    return finding;
}

} // namespace

std::string as_text(const Finding& finding)
{
    const char* const grade = finding.grade == Grade::Good   ? "ok"
                              : finding.grade == Grade::Note ? "note"
                                                             : "WRONG";
    return fmt::format("{:7}{:16}{}\n", grade, finding.subject, finding.fact) +
           (finding.grade == Grade::Wrong ? fmt::format("{:7}{:16}{}\n", "", "  cure", finding.cure) : "");
}

std::string describe_node(const std::string& root)
{
    const Node node(root);
    utsname system{};
    uname(&system);
    std::string processor;
    for (const char* name : arch::processor_facts)
        processor += fmt::format("{} {}, ", name, node.cpu_fact(name));
    return fmt::format("Nagi " NAGI_VERSION " on Linux {}\n"
                       "Machine: {} {}, firmware {}\n"
                       "Processor: {}CPUs {}\n"
                       "Command line: {}\n",
                       system.release, node.line("/sys/class/dmi/id/sys_vendor"),
                       node.line("/sys/class/dmi/id/product_name"),
                       node.line("/sys/class/dmi/id/bios_version"), processor,
                       node.line("/sys/devices/system/cpu/online"), node.line("/proc/cmdline"));
}

Findings inspect_node(unsigned cpu, const std::string& root)
{
    const Node node(root);
    Findings findings{inspect_lockdown(node), inspect_encryption(node)};
    if (arch::starts_in_low_memory)
        findings.push_back(inspect_low_memory(node));
    findings.insert(findings.end(), {inspect_clock(node), inspect_frequency(node, cpu),
                                     inspect_hotplug(node, cpu), inspect_threads(node),
                                     inspect_machine_checks(node), inspect_kdump(node), inspect_iommu(node)});
    return findings;
}

Finding judge_speed(double linux_ns, double lwk_ns, bool is_virtual)
{
    const double share = linux_ns / lwk_ns;
    return excused_if(is_virtual,
                      {share < slowest_share ? Grade::Wrong : Grade::Good, "Speed",
                       fmt::format("a fixed loop runs at {:.2f} times its speed on Linux", share),
                       "have the firmware hold the frequency, and report this: the LWK should have set it"});
}

Finding judge_sleep(double asked_ns, double slept_ns, bool is_virtual)
{
    const Finding finding{
        slept_ns < asked_ns || slept_ns > asked_ns + latest_wake_up_ns ? Grade::Wrong : Grade::Good, "Timer",
        fmt::format("a sleep of {:.0f} ms took {:.1f} ms", asked_ns / 1e6, slept_ns / 1e6),
        "report this: the LWK's timer disagrees with Linux's clock"};
    return excused_if(is_virtual && slept_ns >= asked_ns, finding);
}

} // namespace nagi::ihk
