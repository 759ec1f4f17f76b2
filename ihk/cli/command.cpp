#include "ihk/cli/command.h"

#include <unistd.h>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <cstdlib>

#include "ihk/lib/error.h"

namespace nagi::ihk {
namespace {

const char* command_name = "";

} // namespace

Command::Command(const char* name, const char* summary, const std::string& footer)
    : app_(std::make_unique<CLI::App>(summary, name))
{
    command_name = name;
    app_->set_help_flag("--help", "Show this help");
    app_->set_version_flag("--version", std::string(name) + " (Nagi) " NAGI_VERSION, "Show the version");
    app_->footer(footer);
}

Command::~Command() = default;

void Command::flag(const char* names, bool& value, const char* help)
{
    app_->add_flag_callback(
        names, [&value] { value = true; }, help);
}

void Command::option(const char* names, const char* kind, Text& value, const char* help)
{
    const auto keep = [&value](const CLI::results_t& typed) { return (value = typed.back()).has_value(); };
    app_->add_option(names, keep, help)
        ->type_name(kind)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Command::words(const char* names, const char* kind, Text& value, const char* help)
{
    const auto keep = [&value](const CLI::results_t& typed) {
        return (value = CLI::detail::join(typed, " ")).has_value();
    };
    app_->add_option(names, keep, help)->type_name(kind)->expected(1, -1)->allow_extra_args();
}

int Command::run(int argc, char** argv, const std::function<void()>& work)
{
    try {
        app_->parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app_->exit(request);
    } catch (const CLI::ParseError& error) {
        say(fmt::format("error: {} (see --help)", error.what()));
        return 1;
    }
    return status_of(work);
}

void become_root(char** argv)
{
    if (geteuid() == 0)
        return;
    // Rules for sudo name the script, not the program behind it.
    const char* const script = std::getenv("NAGI_SCRIPT");
    std::vector<const char*> words{"sudo", "--", script ? script : argv[0]};
    while (words.back() != nullptr)
        words.push_back(*++argv);
    execvp(words[0], const_cast<char**>(words.data()));
    throw Error(EPERM, "only root may do that, and sudo cannot be run");
}

void say(std::string_view text) { std::fputs(fmt::format("{}: {}\n", command_name, text).c_str(), stderr); }

int status_of(const std::function<void()>& work)
{
    try {
        work();
        check(std::fflush(stdout) == 0, "write", "the output");
        return 0;
    } catch (const std::exception& error) {
        say(fmt::format("error: {}", error.what()));
        return 1;
    }
}

} // namespace nagi::ihk
