// mcexec: claims cores for a job, and becomes the proxy of its first process.
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <memory>
#include <vector>

#include "arch/this/proxy/executable.h"
#include "common/page_folder.h"
#include "mcexec/job.h"
#include "mcexec/supervisor.h"

namespace nagi {
namespace {

constexpr int cannot_execute = 126, not_found = 127;

Failure cannot_run(std::string_view name, int error, const char* part = nullptr)
{
    const bool blames_part = part && *part != '\0';
    return Failure(fmt::format("{}: {}{}", name, blames_part ? fmt::format("its interpreter {}: ", part) : "",
                               std::strerror(error)),
                   error == ENOENT ? not_found : cannot_execute);
}

// As a shell does: a file that cannot be executed counts only if no other is found.
std::string search_path(const std::string& name)
{
    if (name.find('/') != std::string::npos)
        return name;
    const char* const variable = std::getenv("PATH");
    std::string found;
    for (std::string_view rest = variable ? variable : "/bin:/usr/bin";;) {
        const std::string_view folder = rest.substr(0, rest.find(':'));
        std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
        if (struct stat status; stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
            if (eaccess(path.c_str(), X_OK) == 0)
                return path;
            found = found.empty() ? path : found;
        }
        if (folder.size() == rest.size())
            break;
        rest.remove_prefix(folder.size() + 1);
    }
    if (found.empty())
        throw Failure(fmt::format("{}: command not found", name), not_found);
    return found;
}

// Of a file that is installed with the proxy.
std::string own_file(std::string_view name)
{
    std::array<char, PATH_MAX> own;
    const long length = linux_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", own.data(), own.size());
    if (length < 0)
        throw Failure(fmt::format("cannot read /proc/self/exe: {}", std::strerror(-length)));
    const auto parent_of = [](std::string_view path) { return path.substr(0, path.rfind('/')); };
    return fmt::format("{}/lib/nagi/{}", parent_of(parent_of({own.data(), static_cast<size_t>(length)})),
                       name);
}

Descriptor open_proxy()
{
    const std::string path = own_file(page_folder() + "nagi-proxy");
    Descriptor proxy(linux_call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!proxy)
        throw Failure(fmt::format("cannot open {}: {}", path, std::strerror(-proxy.get())));
    return proxy;
}

// After the user's own, which a sanitizer's must come before.
void preload(const std::string& path)
{
    if (access(path.c_str(), R_OK) != 0)
        throw Failure(fmt::format("cannot open {}: {}", path, std::strerror(errno)));
    if (path.find_first_of(": ") != std::string::npos)
        throw Failure(fmt::format("cannot preload {}, since its path has a colon or a space", path));
    const char* const others = std::getenv("LD_PRELOAD");
    setenv("LD_PRELOAD", (others ? fmt::format("{}:{}", others, path) : path).c_str(), 1);
}

bool picks_utility_threads(const Options& options)
{
    return !options.utility_threads.empty() || options.utility_rank != 0;
}

void apply_settings(const Options& options)
{
    if (const char* const libraries = std::getenv("MCKERNEL_LD_PRELOAD"))
        setenv("LD_PRELOAD", libraries, 1);
    if (options.prdma)
        preload(own_file("../prdma/libprdma.so"));
    if (picks_utility_threads(options)) {
        setenv("UTI_THREADS", fmt::format("{}", fmt::join(options.utility_threads, ",")).c_str(), 1);
        setenv("UTI_THREAD_RANK", std::to_string(options.utility_rank).c_str(), 1);
        preload(own_file("libuti-preload.so"));
    }
    rlimit old{};
    getrlimit(RLIMIT_STACK, &old);
    rlimit stack{options.stack_limit.value_or(old.rlim_cur), options.hard_stack_limit.value_or(old.rlim_max)};
    if (setrlimit(RLIMIT_STACK, &stack) != 0)
        throw Failure(fmt::format("cannot set the stack's limit to {} bytes: the hard limit is {}",
                                  stack.rlim_cur, std::min(old.rlim_max, stack.rlim_max)));
}

[[noreturn]] void execute_here(const std::string& path, const Options& options)
{
    execv(path.c_str(), options.command.data());
    throw cannot_run(path, errno);
}

[[noreturn]] void execute_on_lwk(const Program& program, const Options& options, const Job& job, int proxy)
{
    if (!options.leave_proxy_unbound)
        stay_near(job);
    start_recorder(options.record, job.ticket.get(), job.granted, options.command);

    std::vector<const char*> environment;
    for (char** string = environ; *string; string++)
        environment.push_back(*string);
    const size_t count = environment.size();
    environment.resize(count + start_record_room);

    // Not through glibc, which would keep two signals for itself.
    const uint64_t all = ~uint64_t{0};
    StartRecord start{static_cast<uint64_t>(job.ticket.get()), 0, options.stack_premap};
    linux_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &start.signal_mask, sizeof all);
    if (options.pvas_copies != 0)
        fork_and_supervise(options.pvas_copies, job, start);
    const long error =
        execute_proxy(proxy, program, start, options.command.data(), environment.data(), count);
    if (error == -EREMOTE)
        throw Failure(fmt::format("{}: a security module allows it only on Linux, not through nagi-proxy",
                                  program.name()),
                      cannot_execute);
    throw cannot_run(program.name(), -error);
}

[[noreturn]] void run(const Options& options)
{
    const std::string path = search_path(options.command[0]);
    apply_settings(options);
    const auto refuse_services = [&](std::string_view why) {
        if (options.pvas_copies != 0 || options.far_bytes != 0)
            throw Failure(fmt::format("{} cannot apply, since {}",
                                      options.far_bytes != 0 ? "--far-memory" : "--pvas", why));
    };
    if (syscall(NAGI_SYS_ON_LWK) == 0) {
        refuse_services("this is part of a job already");
        execute_here(path, options);
    }

    const auto program = std::make_unique<Program>();
    if (const long result = program->open(AT_FDCWD, path.c_str(), 0); result < 0)
        throw cannot_run(path, -result, program->failed_part());
    if (program->kind() == Program::Kind::Foreign)
        throw Failure(fmt::format("{}: not an {} ELF program, and not a script that starts with #!", path,
                                  arch::machine_name),
                      cannot_execute);
    if (program->kind() == Program::Kind::Unreadable)
        throw Failure(fmt::format("{}: a program must be readable to run on the LWK", path), cannot_execute);
    if (picks_utility_threads(options) && program->kind() == Program::Kind::ForLwk &&
        program->loader_descriptor() < 0)
        throw Failure(
            fmt::format("{}: threads can be picked only in a program that is linked dynamically", path));

    const Descriptor proxy = open_proxy();
    Job job = open_job(options, proxy.get());
    if (program->kind() == Program::Kind::ForLwk)
        execute_on_lwk(*program, options, job, proxy.get());
    refuse_services(fmt::format("{} is set-user-ID or has capabilities", path));
    fmt::print(stderr, "mcexec: {} is set-user-ID or has capabilities, so it runs on Linux\n", path);
    execute_here(path, options);
}

} // namespace
} // namespace nagi

int main(int count, char** words)
try {
    nagi::run(nagi::parse_options({words, static_cast<size_t>(count)}));
} catch (const std::exception& error) {
    fmt::print(stderr, "mcexec: {}\n", error.what());
    const auto* const failure = dynamic_cast<const nagi::Failure*>(&error);
    return failure ? failure->status() : 1;
}
