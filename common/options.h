// Command-line options whose values have a parser of their own.
#pragma once

#include <CLI/CLI.hpp>

namespace nagi {

// `read` interprets the text. A std::invalid_argument from it gets the option's name in front.
inline CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type,
                               const std::string& help, const std::function<void(const std::string&)>& read)
{
    const auto named = [name, read](const std::string& text) {
        try {
            read(text);
        } catch (const std::invalid_argument& error) {
            throw CLI::ValidationError(name.substr(0, name.find(',')), error.what());
        }
    };
    return command.add_option_function<std::string>(name, named, help)->type_name(type);
}

} // namespace nagi
