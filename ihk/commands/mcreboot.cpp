// mcreboot.sh: all the steps from a plain Linux to a running LWK, or none of them.
#include "ihk/boot/boot.h"
#include "ihk/boot/installation.h"
#include "ihk/check/check.h"
#include "ihk/cli/amounts.h"
#include "ihk/cli/command.h"
#include "ihk/lib/admin_lock.h"
#include "ihk/lib/error.h"
#include "ihk/lib/image.h"

namespace nagi::ihk {
namespace {

constexpr unsigned seconds_in_a_day = 24 * 60 * 60;

struct Options {
    Text cpus, memory, routes, owner, device, instance, image, kargs, hang_seconds;
    Text to_syslog, time_sharing, irq, ignored_value;
    bool dry_run = false, check = false, trust_users = false, keep_failed = false, turbo = false,
         ignored_flag = false;
};

void declare(Command& command, Options& options)
{
    command.words("-c,--cpus", "CPULIST", options.cpus, "The CPUs, as in 2-5,8");
    command.words("-m,--memory", "MEMLIST", options.memory, "The memory, as in 1G@0,all@1");
    command.words("-r,--ikc-map", "IKCMAP", options.routes,
                  "The Linux CPUs that serve them, as in 2-5:0+6-9:1");
    command.option("-o,--owner", "USER[:GROUP]", options.owner, "Who may run jobs. By default everyone may");
    command.option("--device", "N", options.device, "Boot this card, of which -c and -m then name a part");
    command.option("--instance", "N|new", options.instance,
                   "Boot this instance, and leave the others running");
    command.flag("--dry-run", options.dry_run, "Print the partition, and change nothing");
    command.flag("--check", options.check, "Try one core, and report what is wrong with this node");
    command.flag("--trust-users", options.trust_users,
                 "Let users share the instance and its cores, despite speculation");
    command.option("--image", "FILE", options.image, "Another image of the LWK");
    command.option("-e,--kargs", "ARGS", options.kargs, "More arguments for the LWK");
    command.option("-i,--hang-after", "SECONDS", options.hang_seconds,
                   "When a stuck core counts as hung (3)");
    command.flag("--keep-failed", options.keep_failed, "Keep an LWK that fails to boot, for kmsg and dump");
    command.flag("-O,-R,-h,-s", options.ignored_flag, "McKernel's: accepted, and not needed");
    command.option("-d,-f", "VALUE", options.ignored_value, "McKernel's: accepted, and not needed");
    command.option("-k", "0", options.to_syslog, "McKernel's: the log is not copied to syslog");
    command.option("-T", "1", options.time_sharing, "McKernel's: threads can always share a core");
    command.option("-q", "IRQ", options.irq, "McKernel's: refused");
    command.flag("-t", options.turbo, "McKernel's: refused");
}

void refuse_what_nagi_lacks(const Options& options)
{
    if (options.to_syslog.value_or("0") != "0")
        throw Error(ENOTSUP, "-k {} is not supported: read the log with 'ihkosctl 0 kmsg'",
                    *options.to_syslog);
    if (options.time_sharing.value_or("1") != "1")
        throw Error(ENOTSUP, "-T {} is not supported: threads can always share a core",
                    *options.time_sharing);
    if (options.irq)
        throw Error(ENOTSUP, "-q is not supported: Linux chooses the interrupt");
    if (options.turbo)
        throw Error(ENOTSUP, "-t is not supported: the LWK uses turbo wherever Linux allows it");
}

BootPlan plan_from(const Options& options)
{
    refuse_what_nagi_lacks(options);
    BootPlan plan;
    if (options.device)
        plan.device = parse_number(*options.device, "device", NAGI_MAX_DEVICES);
    if (options.instance == "new")
        plan.instance = NAGI_ANY_INSTANCE;
    else if (options.instance)
        plan.instance = parse_number(*options.instance, "instance", NAGI_MAX_INSTANCES);
    if (options.cpus)
        plan.cpus = parse_cpus(*options.cpus);
    if (options.memory)
        plan.memory = typed_memory(*options.memory);
    if (options.routes)
        plan.routes = parse_routes(*options.routes);
    if (options.owner)
        plan.owner = parse_owner(*options.owner);
    if (options.hang_seconds.value_or("-1") != "-1")
        plan.hang_seconds = parse_number(*options.hang_seconds, "-i", seconds_in_a_day + 1);
    plan.kargs = options.kargs ? "hidos " + *options.kargs : "hidos";
    if (options.trust_users)
        plan.kargs += " trust_users";
    check_kargs(plan.kargs);
    return plan;
}

// Unless the caller knows it: a plain boot of the host gives 0, if no card has that.
void tell_number(const BootPlan& plan, int index)
{
    const bool is_unexpected = !plan.instance && index != 0;
    if (is_unexpected)
        say(fmt::format("note: another device has instance 0, so run programs here with 'mcexec {} PROGRAM'",
                        index));
    if (is_unexpected || plan.instance == NAGI_ANY_INSTANCE || (!plan.instance && plan.device != host_device))
        fmt::print("{}\n", index);
}

void reboot(const Options& options, char** argv)
{
    BootPlan plan = plan_from(options);
    if (options.check && (options.dry_run || options.instance || options.owner || options.keep_failed))
        throw Error(EINVAL, "--check boots an instance of its own and removes it: it takes no --dry-run, "
                            "--instance, --owner or --keep-failed");
    if (options.check && plan.device != host_device)
        throw Error(EINVAL, "--check compares a core under Linux and under the LWK, and a card has no Linux");
    if (options.dry_run) {
        complete(plan, find_holdings(plan));
        fmt::print("{}\n", as_command(plan));
        return;
    }
    become_root(argv);
    plan.image = read_image(options.image ? *options.image : default_image());
    run_in_worker([&] {
        const AdminLock lock;
        stop_if_asked();
        if (options.check)
            return check_node(plan);
        Undo undo;
        if (plan.device != host_device) // Only the driver knows what a card has.
            load_driver(undo);
        const Holdings holdings = find_holdings(plan);
        complete(plan, holdings);
        if (!options.cpus || !options.memory) {
            fmt::print("{}\n", as_command(plan));
            std::fflush(stdout);
        }
        const int index = carry_out(plan, holdings, options.keep_failed, undo);
        undo.keep_change();
        tell_number(plan, index);
    });
}

} // namespace
} // namespace nagi::ihk

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    Command command("mcreboot.sh",
                    "Take CPUs and memory from Linux, and boot the lightweight kernel on them.",
                    "Without -c or -m it picks a partition from the topology, and prints it.");
    Options options;
    declare(command, options);
    return command.run(argc, argv, [&] { reboot(options, argv); });
}
