#include "ihk/cli/actions.h"

#include <strings.h>

#include <algorithm>

#include "ihk/lib/error.h"
#include "ihk/lib/lists.h"
#include "nagi_build_id.h"

namespace nagi::ihk {
namespace {

// Takes `start` and a blank off the front of `words`, if it is there.
bool take(std::string_view& words, std::string_view start)
{
    if (words.size() < start.size() || strncasecmp(words.data(), start.data(), start.size()) != 0 ||
        (words.size() > start.size() && words[start.size()] != ' '))
        return false;
    words.remove_prefix(std::min(words.size(), start.size() + 1));
    return true;
}

void check_argument(const Action& action, std::string_view argument)
{
    if (action.argument.empty() && !argument.empty())
        throw Error(EINVAL, "'{}' takes no argument, but got '{}'", action.name, argument);
    if (argument.empty() && !action.argument.empty() && !action.argument.starts_with('['))
        throw Error(EINVAL, "'{}' needs {} after it", action.name, action.argument);
}

} // namespace

std::string Actions::help() const
{
    std::string text = "Actions:";
    for (const Action& action : all)
        text += fmt::format("\n  {:28}{}", fmt::format("{} {}", action.name, action.argument), action.help);
    return text;
}

void Actions::perform(const Text& words) const
{
    if (!words || words->find(' ') == std::string::npos)
        throw Error(EINVAL, "give the {}'s number, which is 0 for the first, and an action (see --help)",
                    index_name);
    std::string_view rest = *words;
    const std::string_view first = rest.substr(0, rest.find(' '));
    const unsigned index = parse_number(first, index_name, NAGI_MAX_INSTANCES);
    take(rest, first);

    for (const Action& action : all) {
        if (take(rest, action.name)) {
            check_argument(action, rest);
            return action.run(index, std::string(rest));
        }
    }
    for (const std::string_view name : left_out) {
        if (take(rest, name))
            throw Error(ENOTSUP, "Nagi does not have McKernel's action '{}'", name);
    }
    throw Error(EINVAL, "unknown action '{}' (see --help)", rest);
}

void print_line(std::string_view text) { fmt::print("{}\n", text); }

void print_build_id(int, const std::string&) { fmt::print("{}-{:016x}\n", NAGI_VERSION, NAGI_BUILD_ID); }

} // namespace nagi::ihk
