// What all the commands share: options, messages and the exit status. It keeps CLI11 to one file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace CLI {
class App;
}

namespace nagi::ihk {

using Text = std::optional<std::string>;

class Command {
public:
    Command(const char* name, const char* summary, const std::string& footer = "");
    ~Command();

    void flag(const char* names, bool& value, const char* help);
    void option(const char* names, const char* kind, Text& value, const char* help);
    // Takes one word or more, joined by blanks: so `-m 1G@0, 1G@1` needs no quotes.
    void words(const char* names, const char* kind, Text& value, const char* help);

    // Parses the arguments and calls `work`. Returns the exit status, after one line about any failure.
    int run(int argc, char** argv, const std::function<void()>& work);

private:
    std::unique_ptr<CLI::App> app_;
};

// Runs the command again under sudo, unless the caller is root.
void become_root(char** argv);

// One line on standard error, after the command's name.
void say(std::string_view text);

// Calls `work`, and turns what it throws into one line and a status.
int status_of(const std::function<void()>& work);

} // namespace nagi::ihk
