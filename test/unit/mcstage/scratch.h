#pragma once

#include "tools/mcstage/support/files.h"

#include <fstream>
#include <sstream>

#include <gtest/gtest.h>

namespace nagi::stage {

// A test with an empty directory of its own.
class InScratch : public testing::Test {
protected:
    InScratch()
    {
        std::string name = fs::temp_directory_path() / "mcstage-XXXXXX";
        if (!mkdtemp(name.data()))
            fail("create", name);
        scratch = fs::canonical(name);
    }
    ~InScratch() override { fs::remove_all(scratch); }

    fs::path scratch;
};

inline void put(const fs::path& file, const std::string& text, std::ios::openmode mode = std::ios::trunc)
{
    fs::create_directories(file.parent_path());
    std::ofstream(file, mode) << text;
}

inline std::string contents(const fs::path& file)
{
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

// What `action` throws, or nothing.
template <class Action> std::string complaint(Action action)
try {
    action();
    return "";
} catch (const std::exception& error) {
    return error.what();
}

#define EXPECT_COMPLAINT(statement, part)                                                                    \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, complaint([&] { statement; }))

} // namespace nagi::stage
