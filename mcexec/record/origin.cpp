#include "mcexec/record/origin.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>

namespace nagi::record {
namespace {

std::optional<std::string> first_set(std::initializer_list<const char*> variables)
{
    for (const char* variable : variables) {
        if (const char* value = std::getenv(variable); value && *value)
            return value;
    }
    return std::nullopt;
}

// As the schedulers' logs have it, or the job would be billed once for each name.
std::optional<std::string> find_job_id()
{
    if (auto id = first_set({"SLURM_JOB_ID", "PBS_JOBID", "PJM_JOBID"}))
        return id;
    const auto lsf = first_set({"LSB_JOBID"});
    const auto element = first_set({lsf ? "LSB_JOBINDEX" : "SGE_TASK_ID"});
    // Grid Engine always sets the element, which tells its JOB_ID from anyone else's.
    auto id = !lsf && element ? first_set({"JOB_ID"}) : lsf;
    if (id && element && element != "0" && element != "undefined")
        *id += '[' + *element + ']';
    return id;
}

std::optional<unsigned> find_rank()
{
    const std::string text =
        first_set({"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}).value_or("");
    unsigned rank = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rank);
    return error == std::errc() && *end == '\0' ? std::optional(rank) : std::nullopt;
}

// What a program prints, run with an empty environment so that nothing is preloaded into it.
std::string output_of(std::vector<const char*> command)
{
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        return "";
    command.push_back(nullptr);
    const std::array<char*, 1> environment{};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, command[0], &actions, nullptr, const_cast<char**>(command.data()),
                                  environment.data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    std::string output;
    std::array<char, 512> block{};
    for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;)
        output.append(block.data(), size);
    close(ends[0]);
    if (error == 0)
        waitpid(child, nullptr, 0);
    return output;
}

} // namespace

Origin find_origin(const nagi_cpu_mask& cores, std::span<char* const> command)
{
    Origin origin;
    utsname system{};
    uname(&system);
    origin.host = system.nodename;
    origin.pid = getpid();
    origin.uid = getuid();
    for (const char* word : command) {
        if (word)
            origin.command.emplace_back(word);
    }
    origin.job_id = find_job_id();
    origin.rank = find_rank();
    for (unsigned cpu = 0; cpu < NAGI_MAX_CPUS; ++cpu) {
        if (cores.words[cpu / 64] >> cpu % 64 & 1)
            origin.cores.push_back(cpu);
    }
    return origin;
}

// A static program cannot safely load the modules through which most sites look their users up.
std::string user_name(uint32_t uid)
{
    const std::string digits = std::to_string(uid);
    const std::string entry = output_of({"/usr/bin/getent", "passwd", digits.c_str()});
    const size_t end = entry.find(':');
    return end == std::string::npos ? digits : entry.substr(0, end);
}

} // namespace nagi::record
