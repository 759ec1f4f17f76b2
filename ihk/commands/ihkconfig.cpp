// ihkconfig: moves CPUs and memory between Linux and the pool, and makes instances.
#include "ihk/boot/boot_plan.h"
#include "ihk/cli/actions.h"
#include "ihk/cli/amounts.h"
#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"

namespace nagi::ihk {
namespace {

using Argument = const std::string&;

void reserve_cpus(int device, Argument list)
{
    const CpuList cpus = parse_cpus(list);
    const Topology before = device == host_device ? read_topology() : Topology{};
    Pool(device).reserve(cpus);
    warn_of_split_cores(before, cpus);
}

void release_cpus(int device, Argument list)
{
    const CpuList cpus = means_all(list) ? Pool(device).cpus() : parse_cpus(list);
    Pool(device).release(cpus);
}

void reserve_memory(int device, Argument list)
{
    const nagi_amounts amounts = typed_memory(list);
    reserve_showing_progress(Pool(device), amounts);
}

void release_memory(int device, Argument list)
{
    const nagi_amounts amounts = typed_memory_to_release(list);
    Pool(device).release(amounts);
}

void destroy(int device, Argument number)
{
    const unsigned index = parse_number(number, "instance", NAGI_MAX_INSTANCES);
    Pool(device).destroy(index);
}

void list_instances(int device, Argument)
{
    std::string list;
    for (const uint32_t index : Pool(device).instances())
        list += fmt::format("{}{}", list.empty() ? "" : ",", index);
    print_line(list);
}

constexpr Action all[] = {
    {"reserve cpu", "CPULIST", "Take CPUs from Linux, as in 2-5,8", reserve_cpus},
    {"reserve mem", "MEMLIST", "Take memory from Linux, as in 1G@0,all@1", reserve_memory},
    {"release cpu", "CPULIST", "Give CPUs back, or all", release_cpus},
    {"release mem", "MEMLIST", "Give memory back, or all", release_memory},
    {"query cpu", "", "Print the CPUs that are reserved and not assigned",
     [](int device, Argument) { print_line(format_cpus(Pool(device).cpus())); }},
    {"query mem", "", "Print the memory that is reserved and not assigned",
     [](int device, Argument) { print_line(format_chunks(Pool(device).chunks())); }},
    {"create", "", "Make the lowest free instance",
     [](int device, Argument) { Pool(device).create_for_everyone(); }},
    {"destroy", "OS", "Shut an instance down and remove it", destroy},
    {"get os_instances", "", "Print the instances' numbers", list_instances},
    {"get buildid", "", "Print the version and the build", print_build_id},
};

constexpr std::string_view left_out[] = {"scratch",         "sbox", "read", "mmap", "ioctl", "clear_kmsg",
                                         "clear_kmsg_write"};

} // namespace
} // namespace nagi::ihk

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    const Actions actions{"device", all, left_out};
    Command command("ihkconfig", "Reserve CPUs and memory for lightweight kernels, and make instances.",
                    actions.help());
    Text words;
    command.words("WORDS", "DEVICE ACTION", words,
                  "0 for the host or a card's number, and one of the actions below");
    return command.run(argc, argv, [&] { actions.perform(words); });
}
