// Program::open on any file. Linux runs each script too, and the two must agree on the error or the words.
#include "mcexec/program/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "test/fuzz/property.h"

using namespace nagi;
namespace fs = std::filesystem;

namespace {

// The current folder, with all that an input can name: it is given no slash with which to leave.
class Stage {
public:
    Stage()
    {
        require(mkdtemp(folder_.data()) && chdir(folder_.c_str()) == 0, "the stage has a folder");
        const fs::path printer = fs::read_symlink("/proc/self/exe").replace_filename("print-arguments");
        fs::create_symlink(printer, "p");
        fs::create_symlink(printer, "_lib64_ld-linux-x86-64.so.2");
        fs::create_symlink("/proc/self/fd/" + std::to_string(input_.get()), "input");
        fs::create_symlink("loop", "loop");
        add("script", "#!p inner\n", fs::perms::owner_all);
        add("text", "no program\n", fs::perms::owner_all);
        add("data", "#!p\n", fs::perms::owner_read);
    }
    ~Stage() { fs::remove_all(folder_); }

    void set_input(std::string_view text) const
    {
        require(ftruncate(input_.get(), 0) == 0 &&
                    pwrite(input_.get(), text.data(), text.size(), 0) == std::ssize(text),
                "the input is written");
    }

    // Returns 0 or minus an errno. Each of the interpreter's words ends with a zero.
    static long run_on_linux(std::string& words)
    {
        const Descriptor output(memfd_create("output", MFD_CLOEXEC));
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
        char name[] = "input";
        char* const arguments[] = {name, nullptr};
        pid_t child;
        const int error = posix_spawn(&child, name, &actions, nullptr, arguments, arguments + 1);
        posix_spawn_file_actions_destroy(&actions);
        if (error != 0)
            return -error;
        while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
        words.resize(lseek(output.get(), 0, SEEK_END));
        require(pread(output.get(), words.data(), words.size(), 0) == std::ssize(words),
                "the output is read");
        return 0;
    }

private:
    static void add(const char* name, const char* text, fs::perms rights)
    {
        std::ofstream(name) << text;
        fs::permissions(name, rights);
    }

    std::string folder_ = fs::absolute(fs::temp_directory_path()) / "nagi-fuzz-XXXXXX";
    Descriptor input_{memfd_create("input", 0)};
};

void compare_with_linux(const Program& program, long result)
{
    std::string by_linux, ours;
    const long linux_result = Stage::run_on_linux(by_linux);
    if (result == 0 && program.kind() == Program::Kind::Foreign)
        return require(linux_result < 0, "only a script that Linux refuses is left to Linux");
    require(result == linux_result, "a script gives Linux's error");
    for (const char* const word : program.leading_words())
        ours += std::string(word) + '\0';
    require(result < 0 || ours == by_linux, "the interpreter gets the words that Linux gives it");
}

void check_program(const std::string& text, const Program& program, long result)
{
    require(program.leading_words().empty(), "only a script has leading words");
    if (const char* const loader = program.failed_part(); loader && *loader != '\0')
        require(text.find(std::string(loader) + '\0') != std::string::npos,
                "the loader's path is the file's");
    if (result < 0)
        return require(program.failed_part(), "only its loader makes a readable program fail");
    ElfFile elf;
    require((elf.read(program.descriptor()) == 0) == (program.kind() == Program::Kind::ForLwk),
            "sound ELF files, and no others, are for the LWK");
}

int lowest_free_descriptor() { return Descriptor(dup(STDERR_FILENO)).get(); }

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    static const Stage stage;
    std::string text(data, data + size);
    std::ranges::replace(text, '/', '_');
    stage.set_input(text);

    const int free_before = lowest_free_descriptor();
    {
        Program program;
        const long result = program.open(AT_FDCWD, "input", 0);
        if (text.starts_with("#!"))
            compare_with_linux(program, result);
        else
            check_program(text, program, result);
    }
    require(lowest_free_descriptor() == free_before, "the file is closed");
    return 0;
}
