#include "ihk/boot/installation.h"

#include <libkmod.h>
#include <sys/utsname.h>

#include <array>
#include <climits>
#include <memory>

#include "common/page_folder.h"
#include "ihk/lib/device.h"
#include "ihk/lib/error.h"
#include "ihk/lib/waiting.h"

namespace nagi::ihk {
namespace {

constexpr char module_name[] = "nagi";

using Module = std::unique_ptr<kmod_module, kmod_module* (*)(kmod_module*)>;

Module find_module(int (*find)(kmod_ctx*, const char*, kmod_module**), const std::string& name)
{
    const std::unique_ptr<kmod_ctx, kmod_ctx* (*)(kmod_ctx*)> context(kmod_new(nullptr, nullptr), kmod_unref);
    if (!context)
        throw std::bad_alloc();
    kmod_set_log_priority(context.get(), 0);
    kmod_module* module = nullptr;
    if (const int result = find(context.get(), name.c_str(), &module); result < 0)
        throw Error(-result, "cannot find the module {}: {}", name, std::strerror(-result));
    return {module, kmod_module_unref};
}

const char* advice_for(int number)
{
    if (number == EKEYREJECTED || number == ENOKEY)
        return "under Secure Boot it must be signed with an enrolled key: for DKMS, run 'mokutil --import "
               "/var/lib/dkms/mok.pub'";
    return number == EPERM ? "it needs root and, under Secure Boot, a signature" : "dmesg may say more";
}

} // namespace

// Those who call it run from PREFIX/libexec/nagi.
std::string installed(const std::string& part)
{
    std::array<char, PATH_MAX> self{};
    check(readlink("/proc/self/exe", self.data(), self.size() - 1) > 0, "read", "/proc/self/exe");
    std::string path = self.data();
    for (int level = 0; level < 3; level++)
        path.resize(path.find_last_of('/'));
    return path + '/' + part;
}

std::string default_image()
{
    std::string path = installed(fmt::format("lib/nagi/{}nagi.img", page_folder()));
    if (!page_folder().empty() && access(path.c_str(), F_OK) != 0)
        throw Error(ENOENT, "Linux has pages of {} KiB, and {}", NAGI_PAGE_SIZE >> 10,
                    NAGI_PAGE_SIZE == NAGI_MOST_PAGE_SIZE ? "no LWK is built for those: there is no " + path
                                                          : "Nagi runs only with 4 KiB and 64 KiB");
    return path;
}

void load_driver()
{
    utsname system{};
    uname(&system);
    const std::string path = installed(fmt::format("lib/nagi/{}/{}.ko", system.release, module_name));
    const Module module = access(path.c_str(), F_OK) == 0
                              ? find_module(kmod_module_new_from_path, path)
                              : find_module(kmod_module_new_from_name, module_name);
    if (!kmod_module_get_path(module.get()))
        throw Error(ENOENT, "no module is built for Linux {}: there is no {}, and modprobe knows none",
                    system.release, path);
    const int result = kmod_module_insert_module(module.get(), 0, kmod_module_get_options(module.get()));
    if (result < 0 && result != -EEXIST)
        throw Error(-result, "cannot load {}: {}; {}", kmod_module_get_path(module.get()),
                    std::strerror(-result), advice_for(-result));
}

bool unload_driver()
{
    const Module module = find_module(kmod_module_new_from_name, module_name);
    const auto try_to_unload = [&module] {
        const int result = kmod_module_remove_module(module.get(), KMOD_REMOVE_NOLOG);
        if (result < 0 && result != -ENOENT && result != -EAGAIN && result != -EBUSY)
            throw Error(-result, "cannot unload the module: {}", std::strerror(-result));
        return result == 0 || result == -ENOENT;
    };
    return comes_true(try_to_unload, 3);
}

} // namespace nagi::ihk
