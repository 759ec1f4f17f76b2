// Slurm's hooks for `srun --lwk`.
//
// slurmstepd forks the tasks and holds them while it puts them in their cgroups and binds them. The LWK
// boots after the last is bound, since binding to an offline CPU fails. The tasks then go on, and learn
// the outcome from a page that they share with slurmstepd.
#include <numa.h>
#include <slurm/slurm.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

// Slurm looks these up by name, and its header declares the hooks for C alone.
#pragma GCC visibility push(default)
extern "C" {
#include <slurm/spank.h>
extern const char plugin_name[], plugin_type[];
extern const unsigned plugin_version, spank_plugin_version;
}
#pragma GCC visibility pop

#include "ihk/lib/error.h"
#include "ihk/lib/file.h"
#include "ihk/lib/interrupts.h"
#include "slurm/commands.h"
#include "slurm/launch.h"
#include "slurm/partition.h"

SPANK_PLUGIN(nagi, 1)

namespace {

using namespace nagi::slurm;
using nagi::ihk::Error;

// srun passes on what starts with SLURM_, whatever --export says.
constexpr char multi_prog_variable[] = "SLURM_NAGI_MULTI_PROG";
constexpr int no_instance = -1;

bool requested = false;
int* shared_instance = nullptr;

int note_request(int, const char*, int)
{
    requested = true;
    return ESPANK_SUCCESS;
}

void require(spank_err_t result)
{
    if (result != ESPANK_SUCCESS)
        throw Error(EINVAL, "Slurm: {}", spank_strerror(result));
}

template <class Value> Value item(spank_t spank, spank_item_t which)
{
    Value value{};
    require(spank_get_item(spank, which, &value));
    return value;
}

std::span<char*> command_of(spank_t spank)
{
    int count = 0;
    char** words = nullptr;
    require(spank_get_item(spank, S_JOB_ARGV, &count, &words));
    return {words, static_cast<size_t>(count)};
}

// A batch script stays on Linux, and hands the option down to its steps.
bool is_lwk_step(spank_t spank)
{
    uint32_t step = 0;
    return requested && spank_context() == S_CTX_REMOTE &&
           spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS && step < SLURM_MAX_NORMAL_STEP_ID;
}

bool succeeds(const std::function<void()>& work)
{
    try {
        work();
        return true;
    } catch (const std::exception& error) {
        slurm_error("--lwk: %s", error.what());
        return false;
    }
}

// With --multi-prog, srun makes the command a file's name and that file's text.
bool is_multi_prog(std::span<char*> command)
{
    struct stat file {};
    return command.size() > 1 && stat(command[0], &file) == 0 && S_ISREG(file.st_mode) &&
           static_cast<size_t>(file.st_size) == strlen(command[1]) &&
           nagi::ihk::read_text(command[0]) == command[1];
}

unsigned node_of(uint32_t cpu) { return std::max(numa_node_of_cpu(static_cast<int>(cpu)), 0); }

// The first, and as many more as the other cores' calls and the devices' interrupts need.
nagi::ihk::CpuList cores_for_linux()
{
    using namespace nagi::ihk;
    const Interrupts interrupts = read_interrupts();
    const size_t cpus =
        numbered_entries("/sys/devices/system/cpu", "cpu").size(); // With those that LWKs have.
    CpuList kept;
    const auto are_enough = [&] {
        return kept.size() * (NAGI_CORES_PER_LINUX_CPU + 1) >= cpus && have_room(kept, interrupts);
    };
    for (uint32_t cpu = 0; cpu < NAGI_MAX_CPUS && !are_enough(); cpu++) {
        const auto core =
            read_text(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
        if (core && std::ranges::count(kept, cpu) == 0)
            std::ranges::copy(parse_cpus(*core), std::back_inserter(kept));
    }
    return kept.empty() ? CpuList{0} : kept;
}

int boot_step(spank_t spank, std::span<char*> arguments)
{
    char flag[2];
    if (spank_getenv(spank, multi_prog_variable, flag, sizeof flag) == ESPANK_SUCCESS)
        throw Error(ENOTSUP, "--multi-prog is not supported: choose each task's program in a script");

    Settings settings{cores_for_linux()};
    settings.read(arguments);
    const Allocation allocation{allocated_cpus(item<pid_t>(spank, S_TASK_PID)),
                                item<uint64_t>(spank, S_STEP_ALLOC_MEM),
                                item<uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT)};
    return boot_partition(item<uint32_t>(spank, S_JOB_ID), item<uint32_t>(spank, S_JOB_STEPID),
                          item<uid_t>(spank, S_JOB_UID), make_plan(settings, allocation, node_of));
}

// In the task's own process, so that no other sees the changed word.
void redirect_task(spank_t spank, int instance)
{
    const auto set = [spank](const char* name, const std::string& value) {
        require(spank_setenv(spank, name, value.c_str(), true));
    };
    char*& program = command_of(spank).front();
    set(program_variable, program);
    set(instance_variable, std::to_string(instance));
    set(tasks_variable, std::to_string(item<uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT)));
    static std::string launcher = plugin_folder() / "run-task";
    program = launcher.data();
}

} // namespace

// No hook reports a failure to Slurm, which would ignore it from an optional plugin and may drain the node
// over it from a required one. A task that cannot have its LWK ends instead.
extern "C" {

int slurm_spank_init(spank_t spank, int, char**)
{
    static char name[] = "lwk", help[] = "Run the tasks on a lightweight kernel, booted on the step's CPUs";
    static spank_option option{name, nullptr, help, 0, 0, note_request};
    return spank_option_register(spank, &option);
}

int slurm_spank_local_user_init(spank_t spank, int, char**)
{
    succeeds([spank] {
        if (requested && is_multi_prog(command_of(spank)))
            setenv(multi_prog_variable, "1", true);
    });
    return ESPANK_SUCCESS;
}

int slurm_spank_user_init(spank_t spank, int, char**)
{
    if (is_lwk_step(spank)) {
        succeeds([] {
            void* page =
                mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
            nagi::ihk::check(page != MAP_FAILED, "map", "a page");
            shared_instance = new (page) int(no_instance);
        });
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank, int count, char** arguments)
{
    if (shared_instance) {
        succeeds([=] {
            if (item<int>(spank, S_TASK_ID) + 1U == item<uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT))
                *shared_instance = boot_step(spank, {arguments, static_cast<size_t>(count)});
        });
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int, char**)
{
    if (!is_lwk_step(spank))
        return ESPANK_SUCCESS;
    const int instance = shared_instance ? *shared_instance : no_instance;
    if (instance == no_instance || !succeeds([=] { redirect_task(spank, instance); }))
        _exit(1);
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int, char**)
{
    if (shared_instance)
        succeeds([spank] {
            release_partitions(item<uint32_t>(spank, S_JOB_ID), item<uint32_t>(spank, S_JOB_STEPID));
        });
    return ESPANK_SUCCESS;
}

// But a node that cannot give back its CPUs should take no more jobs.
int slurm_spank_job_epilog(spank_t spank, int, char**)
{
    return succeeds([spank] { release_partitions(item<uint32_t>(spank, S_JOB_ID), {}); }) ? ESPANK_SUCCESS
                                                                                          : -1;
}
}
