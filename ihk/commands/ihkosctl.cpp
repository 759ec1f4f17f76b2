// ihkosctl: sets up, boots, examines and stops one instance.
#include <climits>
#include <ctime>

#include "ihk/cli/actions.h"
#include "ihk/cli/amounts.h"
#include "ihk/lib/dump.h"
#include "ihk/lib/error.h"
#include "ihk/lib/image.h"
#include "ihk/lib/instance.h"

namespace nagi::ihk {
namespace {

using Argument = const std::string&;

Text typed_dump_level;
bool interactive_dump;

void assign_cpus(int index, Argument list)
{
    const CpuList cpus = means_all(list) ? Pool(Instance(index).device_index()).cpus() : parse_cpus(list);
    Instance(index).assign(cpus);
}

void release_cpus(int index, Argument list)
{
    const CpuList cpus = means_all(list) ? Instance(index).cpus() : parse_cpus(list);
    Instance(index).release(cpus);
}

void print_free_memory(int index, Argument)
{
    const nagi_instance_status status = Instance(index).status();
    Chunks nodes;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (status.total.bytes[node] != 0)
            nodes.push_back({status.free.bytes[node], node});
    }
    if (status.status == NAGI_STATUS_INACTIVE)
        throw Error(EINVAL, "instance {} has not booted", index);
    print_line(format_chunks(nodes));
}

void print_usage(int index, Argument)
{
    const Instance instance(index);
    const nagi_instance_usage usage = instance.usage();
    const std::pair<const char*, __u64> sums[] = {{"small_page_bytes", usage.resident[NAGI_PAGE_SMALL]},
                                                  {"large_page_bytes", usage.resident[NAGI_PAGE_LARGE]},
                                                  {"peak_bytes", usage.peak_resident},
                                                  {"mapped_file_bytes", usage.mirrored},
                                                  {"kernel_bytes", usage.kernel},
                                                  {"peak_kernel_bytes", usage.peak_kernel},
                                                  {"threads", usage.threads},
                                                  {"peak_threads", usage.most_threads}};
    for (const auto& [name, value] : sums)
        fmt::print("{} {}\n", name, value);
    const nagi_amounts total = instance.status().total;
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (total.bytes[node] != 0)
            fmt::print("node{}_bytes {}\n", node, usage.by_node.bytes[node]);
    }
    for (const unsigned cpu : instance.cpus())
        fmt::print("cpu{}_ns {}\n", cpu, usage.cpu_ns[cpu]);
}

void freeze(int index, Argument)
{
    const Instance instance(index);
    instance.freeze();
    instance.await_frozen();
}

void write_dump(int index, Argument name)
{
    if (interactive_dump)
        throw Error(ENOTSUP, "-i is not supported: write a dump, and open it with gdb");
    const DumpLevel level = typed_dump_level ? dump_level(parse_number(*typed_dump_level, "level", INT_MAX))
                                             : DumpLevel::KernelMemory;
    char dated[32];
    const time_t now = std::time(nullptr);
    std::strftime(dated, sizeof dated, "mcdump_%Y%m%d_%H%M%S", std::localtime(&now));
    dump(Instance(index), name.empty() ? dated : name, level);
    if (name.empty())
        say(fmt::format("wrote {}", dated));
}

template <void (Instance::*Cause)(unsigned) const> void inject(int index, Argument cpu)
{
    const Instance instance(index);
    const CpuList cpus = instance.cpus();
    const unsigned first = cpus.empty() ? 0 : cpus.front();
    (instance.*Cause)(cpu.empty() ? first : parse_number(cpu, "CPU", NAGI_MAX_CPUS));
}

constexpr Action all[] = {
    {"assign cpu", "CPULIST", "Move CPUs from the pool to the instance", assign_cpus},
    {"assign mem", "MEMLIST", "Move memory from the pool to the instance",
     [](int index, Argument list) { Instance(index).assign(typed_memory(list, NAGI_CHUNK_ALIGN)); }},
    {"release cpu", "CPULIST", "Move CPUs back to the pool", release_cpus},
    {"release mem", "MEMLIST", "Move memory back to the pool",
     [](int index, Argument list) { Instance(index).release(typed_memory_to_release(list)); }},
    {"set ikc_map", "IKCMAP", "Choose the Linux CPUs that serve it, as in 2-5:0+6-9:1",
     [](int index, Argument map) { Instance(index).set_routes(parse_routes(map)); }},
    {"load", "IMAGE", "Load the LWK's image",
     [](int index, Argument path) { Instance(index).set_image(read_image(path)); }},
    {"kargs", "[ARGS]", "Set the LWK's arguments",
     [](int index, Argument text) { Instance(index).set_kargs(text); }},
    {"boot", "", "Start the LWK", [](int index, Argument) { Instance(index).boot(); }},
    {"shutdown", "", "Stop it, kill its jobs and move all it has to the pool",
     [](int index, Argument) { Instance(index).shut_down(); }},
    {"freeze", "", "Stop all its programs, unseen by them", freeze},
    {"thaw", "", "Let them go on", [](int index, Argument) { Instance(index).thaw(); }},
    {"kmsg", "", "Print the LWK's log", [](int index, Argument) { fmt::print("{}", Instance(index).log()); }},
    {"clear_kmsg", "", "Empty the log", [](int index, Argument) { Instance(index).clear_log(); }},
    {"get status", "", "Print INACTIVE, RUNNING, FREEZING, FROZEN, PANIC or HUNGUP",
     [](int index, Argument) { print_line(name_of(Instance(index).status().status)); }},
    {"get rusage", "", "Print what its jobs use, and have used since the boot", print_usage},
    {"get ikc_map", "", "Print which Linux CPU serves each core",
     [](int index, Argument) { print_line(format_routes(Instance(index).routes())); }},
    {"get buildid", "", "Print the version and the build", print_build_id},
    {"query cpu", "", "Print the assigned CPUs",
     [](int index, Argument) { print_line(format_cpus(Instance(index).cpus())); }},
    {"query mem", "", "Print the assigned memory",
     [](int index, Argument) { print_line(format_chunks(Instance(index).chunks())); }},
    {"query_free_mem", "", "Print the LWK's free memory on each node", print_free_memory},
    {"dump", "[FILE]", "Write an ELF core, for gdb with the LWK's image", write_dump},
    {"inject panic", "[CPU]", "Make the LWK panic, to rehearse a failure", inject<&Instance::cause_panic>},
    {"inject hang", "[CPU]", "Make a core spin with interrupts off", inject<&Instance::cause_hang>},
};

constexpr std::string_view left_out[] = {"alloc", "reserve_cpu", "reserve_mem", "intr", "ioctl"};

} // namespace
} // namespace nagi::ihk

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    const Actions actions{"instance", all, left_out};
    Command command("ihkosctl", "Set up, boot, examine and stop an instance of the lightweight kernel.",
                    actions.help());
    Text words;
    command.words("WORDS", "OS ACTION", words,
                  "The instance, as in /dev/mcos0, and one of the actions below");
    command.option("-d,--level", "0|24", typed_dump_level,
                   "For dump: all memory, or the kernel's (the default)");
    command.flag("-i", interactive_dump, "McKernel's: refused");
    return command.run(argc, argv, [&] { actions.perform(words); });
}
