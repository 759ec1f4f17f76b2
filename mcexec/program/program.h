// Finds what an exec would run, and makes all of Linux's checks while there is still a caller to tell.
// The launcher uses it too.
#pragma once

#include <climits>
#include <string_view>

#include "base/text.h"
#include "mcexec/linux/calls.h"
#include "mcexec/program/elf_file.h"

namespace nagi {

// Linux's exec opens the program without a descriptor, and so releases none of the process's locks on it. A
// proxy has the driver close these.
inline void (*program_closer)(int) = close_plainly;
inline void close_program(int descriptor) { program_closer(descriptor); }
using ProgramFile = BasicDescriptor<close_program>;

// Opens for reading what a descriptor names. A proxy has the driver do that, which saves a second walk.
inline long (*program_reopener)(int) = nullptr;

class Program {
public:
    enum class Kind {
        ForLwk,
        Privileged, // Set-user-ID, or with capabilities. Only Linux can give it its rights.
        Unreadable, // It may be executed, but not read.
        Foreign,    // Linux may know the format, or will say that it does not.
    };

    // The arguments are execveat's. Returns 0 or minus an errno.
    long open(int directory, const char* path, int flags);

    // Makes the same exec in Linux, for NAGI_TRY_EXEC to stop.
    long try_on_linux(Word arguments) const;

    Kind kind() const { return kind_; }
    int descriptor() const { return file_.get(); }
    int loader_descriptor() const { return loader_.get(); } // Negative if it has no dynamic loader.
    const char* name() const { return name_.c_str(); }

    // After a failure: the interpreter that was at fault, or nothing.
    const char* failed_part() const { return failed_part_; }

    // For a script, the words that take the place of the first argument.
    std::span<const char* const> leading_words() const { return std::span(words_).subspan(first_word_); }

private:
    static constexpr size_t most_scripts = 5, line_size = 256;
    using Line = std::array<char, line_size + 1>;

    long open_file(int directory, const char* path, int flags);
    long follow_script(Line& line);
    long check_elf();

    Kind kind_ = Kind::ForLwk;
    bool is_privileged_ = false;
    ProgramFile file_, loader_;
    int directory_ = 0, flags_ = 0;
    size_t path_offset_ = 0; // In the name.
    Text<PATH_MAX + 32> name_;
    const char* failed_part_ = nullptr;
    std::array<Line, most_scripts + 1> lines_;
    std::array<char, PATH_MAX> loader_path_;
    std::array<const char*, 2 * most_scripts + 1> words_{};
    size_t first_word_ = words_.size();
};

} // namespace nagi
