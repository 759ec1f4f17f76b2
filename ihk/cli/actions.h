// ihkconfig and ihkosctl take an index, the words of an action, and its argument.
#pragma once

#include <span>

#include "ihk/cli/command.h"

namespace nagi::ihk {

struct Action {
    std::string_view name;
    std::string_view argument; // Empty if it takes none, and in brackets if it may be left out.
    std::string_view help;
    void (*run)(int index, const std::string& argument);
};

struct Actions {
    std::string_view index_name;
    std::span<const Action> all;
    std::span<const std::string_view> left_out; // McKernel's, which are refused by name.

    std::string help() const;
    void perform(const Text& words) const;
};

void print_line(std::string_view text);
void print_build_id(int index, const std::string& argument);

} // namespace nagi::ihk
