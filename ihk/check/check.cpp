#include "ihk/check/check.h"

#include <sys/klog.h>

#include <algorithm>
#include <sstream>

#include "ihk/boot/boot.h"
#include "ihk/boot/installation.h"
#include "ihk/check/child.h"
#include "ihk/check/report.h"
#include "ihk/lib/error.h"
#include "ihk/lib/node_memory.h"
#include "ihk/lib/waiting.h"
#include "tools/processor.h"

namespace nagi::ihk {
namespace {

constexpr uint64_t trial_memory = 128 << 20;
constexpr unsigned patience_s = 120;
constexpr long sleep_ns = 200'000'000;
constexpr char report_it[] = "report this, with all that is printed here";

// The last core that a default partition would take, and some memory beside it.
void choose_core(BootPlan& plan)
{
    const Topology topology = read_topology();
    const Routes picked = pick_cpus(topology, {});
    const auto is_wanted = [&](const Core& core) {
        if (!plan.cpus.empty())
            return std::ranges::count(core.cpus, plan.cpus[0]) != 0;
        return !picked.empty() && std::ranges::count(core.cpus, picked.back().cpu) != 0;
    };
    const auto core = std::ranges::find_if(topology, is_wanted);
    if (core == topology.end())
        throw Error(EBUSY, "the check needs a core that Linux has and can spare: choose one with -c");
    if (plan.cpus.empty())
        plan.cpus = core->cpus;
    if (is_empty(plan.memory))
        plan.memory.bytes[read_available_memory().bytes[core->node] > trial_memory ? core->node : 0] =
            trial_memory;
}

std::string messages_of_module()
{
    constexpr int read_all = 3, lines_shown = 20;
    std::string all(1 << 20, '\0');
    all.resize(std::max(klogctl(read_all, all.data(), static_cast<int>(all.size())), 0));
    std::istringstream lines(all);
    std::vector<std::string> ours;
    for (std::string line; std::getline(lines, line);) {
        if (line.find("nagi: ") != line.npos)
            ours.push_back(line.substr(line.find('>') + 1) + '\n');
    }
    std::string last;
    for (auto line = ours.end() - std::min<ptrdiff_t>(std::ssize(ours), lines_shown); line != ours.end();
         ++line)
        last += *line;
    return last;
}

class Trial {
public:
    explicit Trial(BootPlan plan) : plan_(std::move(plan)), cpu_(std::to_string(plan_.cpus[0])) {}

    // Returns how many things are wrong.
    unsigned run(const Holdings& holdings)
    {
        fmt::print("{}\n", describe_node());
        for (const Finding& finding : inspect_node(plan_.cpus[0]))
            show(finding);
        const std::string before = state_of_cpus();
        attempt("Linux", "choose another core with -c", [&] { return time_on_linux(); });
        try_lwk(holdings);
        const std::string after = state_of_cpus();
        show({after == before ? Grade::Good : Grade::Wrong, "Release",
              after == before ? "Linux has all back"
                              : fmt::format("Linux had {}, and now has {}", before, after),
              "run mcstop+release.sh, and report this"});
        fmt::print("\nThe LWK's log:\n{}\nThe module's messages:\n{}", log_, messages_of_module());
        return wrong_;
    }

private:
    void show(const Finding& finding)
    {
        wrong_ += finding.grade == Grade::Wrong;
        fmt::print("{}", as_text(finding));
        std::fflush(stdout);
    }

    void attempt(const char* subject, const char* cure, const std::function<Finding()>& step)
    {
        try {
            show(step());
        } catch (const std::exception& error) {
            show({Grade::Wrong, subject, error.what(), cure});
        }
    }

    std::string state_of_cpus() const
    {
        const std::string governor =
            first_line_of("/sys/devices/system/cpu/cpu" + cpu_ + "/cpufreq/scaling_governor");
        return "CPUs " + first_line_of("/sys/devices/system/cpu/online") +
               (governor.empty() ? "" : " under " + governor);
    }

    Child job(const std::string& task, const std::string& argument) const
    {
        return Child({installed("bin/mcexec"), std::to_string(*index_), probe_, task, argument});
    }

    Finding time_on_linux()
    {
        linux_ns_ = std::stod(Child({probe_, "loop", cpu_}).result(patience_s));
        return {Grade::Good, "Linux",
                fmt::format("a fixed loop takes {:.2f} ms on CPU {}", linux_ns_ / 1e6, cpu_)};
    }

    void try_lwk(const Holdings& holdings)
    {
        Undo undo;
        attempt("Boot", "mend what is named here and above. The module's messages below may say more", [&] {
            index_ = carry_out(plan_, holdings, false, undo);
            return Finding{Grade::Good, "Boot", as_command(plan_)};
        });
        if (!index_)
            return;
        const Instance instance = Instance::through_pool(*index_);
        attempt("Speed", report_it, [&] { return compare_speed(instance); });
        attempt("Timer", report_it, [&] {
            return judge_sleep(sleep_ns, std::stod(job("sleep", std::to_string(sleep_ns)).result(patience_s)),
                               arch::is_virtual());
        });
        attempt("Direct I/O", report_it, [&] { return try_direct_io(); });
        log_ = instance.log(); // Before the failure, whose report has addresses.
        attempt("Failure", report_it, [&] { return rehearse_failure(instance); });
    }

    Finding compare_speed(const Instance& instance) const
    {
        const double lwk_ns = std::stod(job("loop", cpu_).result(patience_s));
        if (linux_ns_ == 0)
            return {Grade::Note, "Speed", "there is no time on Linux to compare with"};
        Finding finding = judge_speed(linux_ns_, lwk_ns, arch::is_virtual());
        if (const uint64_t khz = instance.cores()[0].frequency_khz)
            finding.fact += fmt::format(" ({} MHz)", khz / 1000);
        return finding;
    }

    Finding try_direct_io() const
    {
        const std::string answer = job("direct", default_image()).result(patience_s);
        if (answer == "unsupported")
            return {Grade::Note, "Direct I/O", "not tried: Nagi lies on a file system that has none"};
        if (answer == "same")
            return {Grade::Good, "Direct I/O", "a read into the LWK's memory gives the right bytes"};
        return {Grade::Wrong, "Direct I/O", "a read into the LWK's memory fails, or gives wrong bytes",
                "look for faults of the IOMMU in dmesg, try iommu=pt, and report this"};
    }

    Finding rehearse_failure(const Instance& instance) const
    {
        Child victim = job("sleep", std::to_string(sleep_ns * 10'000));
        if (!comes_true([&] { return !instance.jobs().empty(); }, patience_s))
            throw Error(ETIMEDOUT, "a job did not start");
        instance.cause_hang(plan_.cpus[0]);
        if (!comes_true([&] { return instance.status().status == NAGI_STATUS_HUNG; }, patience_s))
            throw Error(ETIMEDOUT, "a core was made to hang, and Linux did not notice");
        if (!victim.ends_within(patience_s))
            throw Error(ETIMEDOUT, "a job outlived its LWK");
        return {Grade::Good, "Failure", "a core was made to hang: Linux stopped it, and ended its job"};
    }

    const BootPlan plan_;
    const std::string cpu_, probe_ = installed("libexec/nagi/mcreboot-probe");
    std::optional<int> index_;
    double linux_ns_ = 0;
    std::string log_;
    unsigned wrong_ = 0;
};

} // namespace

void check_node(BootPlan plan)
{
    plan.instance = NAGI_ANY_INSTANCE;
    plan.owner = {.user = 0, .group = {}};
    choose_core(plan);
    const Holdings holdings = find_holdings(plan);
    complete(plan, holdings);
    if (const unsigned wrong = Trial(plan).run(holdings))
        throw Error(EIO, "{} of the checks found something wrong", wrong);
}

} // namespace nagi::ihk
