#include "tools/mcstage/view/view.h"

#include "tools/mcstage/view/requests.h"

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

namespace nagi::stage {
namespace {

void write_setting(const std::string& file, const std::string& text)
{
    must(write(open_file(file, O_WRONLY).get(), text.data(), text.size()), "write", file);
}

// Linux lets no signal end a process whose request has been read. A fatal one shows as a pending SIGKILL.
bool caller_is_dying()
{
    std::ifstream status("/proc/" + std::to_string(requests::caller) + "/status");
    uint64_t pending = 0;
    for (std::string word; status >> word;)
        if (word == "SigPnd:")
            return status >> std::hex >> pending && (pending >> (SIGKILL - 1) & 1);
    return false;
}

void on_init(void*, fuse_conn_info* connection)
{
    connection->want |= connection->capable & FUSE_CAP_DONT_MASK;
    connection->want &= ~FUSE_CAP_HANDLE_KILLPRIV;
}

fuse_lowlevel_ops request_handlers()
{
    fuse_lowlevel_ops on = {};
    on.init = on_init;
    requests::add_name_handlers(on);
    requests::add_content_handlers(on);
    requests::add_attribute_handlers(on);
    return on;
}

} // namespace

View::View(const Workspace& local) : local_(local)
{
    open_file("/dev/fuse", O_RDWR);
    local.unmount_view();
    must(mkdir(local.view().c_str(), S_IRWXU), "create", local.view());
    std::string program = "mcstage", options = "-ofsname=mcstage,subtype=mcstage";
    std::array words{program.data(), options.data()};
    fuse_args arguments = FUSE_ARGS_INIT(words.size(), words.data());
    const fuse_lowlevel_ops handlers = request_handlers();
    session_ = fuse_session_new(&arguments, &handlers, sizeof handlers, nullptr);
    fuse_opt_free_args(&arguments);
    if (!session_ || fuse_session_mount(session_, local.view().c_str()) != 0)
        throw std::runtime_error("cannot mount a FUSE file system");
}

View::~View()
{
    fuse_session_destroy(session_);
    try {
        local_.unmount_view();
    } catch (const std::system_error&) {
        // It is dead by now, and removing the state tries again.
    }
}

void View::enter(const std::string& global) const
{
    // If the server died, a process that held this would wait for its own answer.
    close(fuse_session_fd(session_));
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWNS) != 0) {
        must(unshare(CLONE_NEWUSER | CLONE_NEWNS), "make a user namespace for", global);
        write_setting("/proc/self/setgroups", "deny");
        write_setting("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
        write_setting("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
    }
    // The node's later mounts, such as an automounter's, still reach the job.
    must(mount(nullptr, "/", nullptr, MS_SLAVE | MS_REC, nullptr), "keep mounts apart in", "/");
    for (const std::string& place : {global, local_.root()})
        must(mount(local_.view().c_str(), place.c_str(), nullptr, MS_BIND, nullptr), "mount on", place);
}

void View::serve(Tree& tree) const
{
    requests::tree = &tree;
    requests::session = session_;
    tree.caller_is_dying = caller_is_dying;
    std::thread([session = session_] {
        fuse_loop_config* const config = fuse_loop_cfg_create();
        // Each write that is held has a thread, and the close that would free it needs another.
        fuse_loop_cfg_set_max_threads(config, 100'000);
        fuse_session_loop_mt(session, config);
        fuse_loop_cfg_destroy(config);
    }).detach();
}

std::optional<std::string> why_no_view(const Workspace& local, const std::string& global)
try {
    const View view(local);
    const int child = must(fork(), "start a process for", global);
    if (child == 0)
        try {
            view.enter(global);
            _exit(0);
        } catch (const std::exception& error) {
            _exit(errno_of(error));
        }
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0)
        return fmt::format("cannot give the job a mount namespace: {}", std::strerror(WEXITSTATUS(status)));
    return std::nullopt;
} catch (const std::exception& error) {
    return error.what();
}

} // namespace nagi::stage
