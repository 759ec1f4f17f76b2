#pragma once

#include <cstdio>
#include <err.h>
#include <span>
#include <string_view>

namespace bench {

// What follows a plugin's name on QEMU's command line, as KEY=VALUE.
struct Arguments {
    std::span<char*> all;

    const char* find(std::string_view key) const
    {
        for (const std::string_view argument : all) {
            if (argument.starts_with(key) && argument.substr(key.size()).starts_with('='))
                return argument.data() + key.size() + 1;
        }
        return nullptr;
    }

    const char* need(const char* key) const
    {
        const char* const value = find(key);
        if (!value)
            errx(1, "the plugin needs an argument %s=", key);
        return value;
    }

    // To append to.
    FILE* open(const char* key) const
    {
        FILE* const file = fopen(need(key), "ae");
        if (!file)
            err(1, "%s", need(key));
        return file;
    }
};

} // namespace bench
