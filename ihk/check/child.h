// A program whose output is wanted, and which may hang.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "ihk/lib/file.h"

namespace nagi::ihk {

class Child {
public:
    explicit Child(const std::vector<std::string>& words);
    Child(const Child&) = delete;
    ~Child();

    bool ends_within(unsigned seconds);

    // Its output and errors, without the last line break. Throws them if it fails.
    std::string result(unsigned seconds);

private:
    File output_;
    pid_t pid_ = 0; // Until it has ended.
    int status_ = 0;
};

} // namespace nagi::ihk
