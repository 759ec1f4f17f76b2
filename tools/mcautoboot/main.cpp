// mcautoboot: mcreboot.sh with the options that a file describes.
#include <filesystem>

#include "ihk/cli/command.h"
#include "ihk/lib/error.h"
#include "ihk/lib/file.h"
#include "tools/mcautoboot/config.h"

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    Command command("mcautoboot", "Boot the partition that /etc/nagi.conf describes.");
    Text file;
    bool dry_run = false;
    command.option("--config", "FILE", file, "Another file than /etc/nagi.conf");
    command.flag("--dry-run", dry_run,
                 "Check the file against this machine, print the partition, and change nothing");

    return command.run(argc, argv, [&] {
        const std::string mcreboot =
            std::filesystem::read_symlink("/proc/self/exe").replace_filename("mcreboot.sh");
        const std::vector<std::string> options = nagi::read_boot_options(file.value_or("/etc/nagi.conf"));
        std::vector<const char*> words{mcreboot.c_str()};
        for (const std::string& option : options)
            words.push_back(option.c_str());
        if (dry_run)
            words.push_back("--dry-run");
        words.push_back(nullptr);
        check(execv(words[0], const_cast<char**>(words.data())) == 0, "run", mcreboot);
    });
}
