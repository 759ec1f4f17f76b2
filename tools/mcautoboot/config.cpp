#include "tools/mcautoboot/config.h"

#include <ini.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "ihk/boot/boot_plan.h"
#include "ihk/lib/error.h"
#include "ihk/lib/file.h"

namespace nagi {
namespace {

using namespace ihk;

constexpr std::string_view format_version = "1";
constexpr int longest_line = 16384;
constexpr uintmax_t largest_file = 1 << 20;

struct Key {
    std::string_view name;
    const char* option;
    void (*check)(const std::string& value);
};

void check_version(const std::string& value)
{
    if (value != format_version)
        throw Error(ENOTSUP, "this Nagi reads version {}, not '{}'", format_version, value);
}

constexpr Key keys[] = {
    {"version", nullptr, check_version},
    {"device", "--device", [](const std::string& value) { parse_number(value, "device", NAGI_MAX_DEVICES); }},
    {"cpus", "--cpus", [](const std::string& value) { parse_cpus(value); }},
    {"memory", "--memory", [](const std::string& value) { parse_memory(value); }},
    {"owner", "--owner", [](const std::string& value) { parse_owner(value); }},
    {"ikc_map", "--ikc-map", [](const std::string& value) { parse_routes(value); }},
    {"kernel_arguments", "--kargs", [](const std::string& value) { check_kargs(value); }},
};

struct Setting {
    std::string name;
    std::string value;
};

// Line by line, because inih tells its handler no line numbers.
std::optional<Setting> parse_line(const std::string& line)
{
    static char comment_marks[] = "#;";
    ini_inline_comment_prefixes = comment_marks;
    ini_max_line = longest_line;
    if (line.find('\0') != line.npos)
        throw Error(EINVAL, "this is not text: save the file as UTF-8");
    if (line.size() + 2 > longest_line)
        throw Error(EINVAL, "the line is longer than {} bytes", longest_line - 2);

    std::optional<Setting> setting;
    const auto keep = [](void* kept, const char*, const char* name, const char* value) {
        *static_cast<std::optional<Setting>*>(kept) = {name, value};
        return 1;
    };
    if (ini_parse_string(line.c_str(), keep, &setting) != 0)
        throw Error(EINVAL, "expected NAME = VALUE, or a comment that starts with #");
    return setting;
}

const Key& find_key(const std::string& typed)
{
    std::string name = typed;
    for (char& letter : name)
        letter = letter == '-' || letter == ' ' ? '_' : static_cast<char>(std::tolower(letter & 0xff));
    const auto* key = std::ranges::find(keys, name, &Key::name);
    if (key == std::end(keys))
        throw Error(
            EINVAL,
            "unknown setting '{}': use version, device, cpus, memory, owner, ikc_map or kernel_arguments",
            typed);
    return *key;
}

std::string unquoted(const std::string& value)
{
    const bool quoted =
        value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
    return quoted ? value.substr(1, value.size() - 2) : value;
}

std::string read_small_file(const std::string& path)
{
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(path, error);
    if (error || size > largest_file)
        throw Error(EINVAL, "cannot read {}: {}", path, error ? error.message() : "it is larger than 1 MiB");
    auto text = read_text(path);
    check(text.has_value(), "read", path);
    if (text->find('\n') == text->npos)
        std::ranges::replace(*text, '\r', '\n');
    // Text pasted from a web page has no-break spaces.
    constexpr std::string_view no_break_space = "\u00a0";
    for (size_t at = 0; (at = text->find(no_break_space, at)) != text->npos;)
        text->replace(at, no_break_space.size(), " ");
    return *text;
}

} // namespace

std::vector<std::string> read_boot_options(const std::string& path)
{
    std::vector<std::string> options;
    std::map<std::string_view, int> line_of;
    std::istringstream text(read_small_file(path));
    std::string line;
    for (int number = 1; std::getline(text, line); number++) {
        try {
            const auto setting = parse_line(line);
            if (!setting)
                continue;
            const Key& key = find_key(setting->name);
            if (const auto [first, is_new] = line_of.emplace(key.name, number); !is_new)
                throw Error(EINVAL, "{} was already set on line {}", key.name, first->second);
            const std::string value = unquoted(setting->value);
            if (value.empty() && key.option)
                continue;
            key.check(value);
            if (key.option)
                options.push_back(fmt::format("{}={}", key.option, value));
        } catch (const std::exception& error) {
            throw Error(EINVAL, "{}:{}: {}", path, number, error.what());
        }
    }
    if (!line_of.contains("version"))
        throw Error(EINVAL, "{} names no version: add the line 'version = {}'", path, format_version);
    return options;
}

} // namespace nagi
