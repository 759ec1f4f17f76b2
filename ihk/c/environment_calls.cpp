// The functions of ihklib.h that take their lists from strings NAME=value.
#include <array>
#include <climits>
#include <cstdio>

#include "ihk/c/boundary.h"
#include "ihk/lib/admin_lock.h"
#include "ihk/lib/image.h"

namespace nagi::ihk {
namespace {

// In the order of enum ihk_reserve_mem_conf_keys.
constexpr std::array option_names{"BALANCED_ENABLE", "BALANCED_BEST_EFFORT", "BALANCED_VARIANCE_LIMIT",
                                  "MIN_CHUNK_SIZE",  "MAX_SIZE_RATIO_ALL",   "TIMEOUT"};

class Environment {
public:
    Environment(const char* strings, int count)
    {
        checked_array(strings, count, INT_MAX);
        for (; count > 0; count--)
            strings += entries_.emplace_back(strings).size() + 1;
    }

    // The last one counts. Null if there is none.
    const char* find(const std::string& name) const
    {
        const char* value = nullptr;
        for (const std::string_view entry : entries_) {
            if (entry.starts_with(name + '='))
                value = entry.data() + name.size() + 1;
        }
        return value;
    }

    const char* require(const std::string& name) const
    {
        if (!find(name))
            throw Error(EINVAL, "{} is not set", name);
        return find(name);
    }

    CpuList cpus() const { return parse_cpus(require("IHK_CPUS")); }
    nagi_amounts memory() const { return parse_memory(require("IHK_MEM")); }
    Routes routes() const { return find("IHK_IKC_MAP") ? parse_routes(find("IHK_IKC_MAP")) : Routes{}; }
    const char* kargs(const char* otherwise) const
    {
        return find("IHK_KARGS") ? find("IHK_KARGS") : otherwise;
    }

    void set_reservation_options() const
    {
        for (int key = 0; key < std::ssize(option_names); key++) {
            const std::string name = std::string("IHK_RESERVE_MEM_") + option_names[key];
            if (const char* value = find(name))
                set_reservation_option(key, parse_number(value, name, INT_MAX));
        }
    }

private:
    std::vector<std::string_view> entries_;
};

void release_everything(const Pool& pool)
{
    for (const int index : pool.instances())
        pool.destroy(index);
    pool.release(all_memory());
    pool.release(pool.cpus());
}

int set_up_instance(const Pool& pool, const Environment& settings, const char* image,
                    const char* default_kargs)
{
    settings.set_reservation_options();
    reserve_memory(pool, settings.memory());
    pool.reserve(settings.cpus());
    const Instance instance(pool.create_for_everyone());
    instance.assign(settings.cpus());
    instance.assign(all_memory());
    instance.set_routes(settings.routes());
    instance.set_image(read_image(image ? image : ""));
    set_kargs_with_hidos(instance, settings.kargs(default_kargs));
    return instance.index();
}

int replace_instances(const Pool& pool, const Environment& settings, const char* image,
                      const char* default_kargs)
{
    pool.require_administrator();
    const AdminLock lock;
    release_everything(pool);
    try {
        return set_up_instance(pool, settings, image, default_kargs);
    } catch (...) {
        release_everything(pool);
        throw;
    }
}

} // namespace
} // namespace nagi::ihk

using namespace nagi::ihk;

int ihk_reserve_cpu_str(int dev, const char* env, int n)
{
    const HandlersBlocked handlers;
    return guarded([&] { Pool(dev).reserve(Environment(env, n).cpus()); });
}

int ihk_reserve_mem_conf_str(int dev, const char* env, int n)
{
    return guarded([&] {
        const Pool must_exist(dev);
        Environment(env, n).set_reservation_options();
    });
}

int ihk_reserve_mem_str(int dev, const char* env, int n)
{
    return guarded([&] { reserve_memory(Pool(dev), Environment(env, n).memory()); });
}

int ihk_os_assign_cpu_str(int os, const char* env, int n)
{
    return guarded([&] { Instance(os).assign(Environment(env, n).cpus()); });
}

int ihk_os_set_ikc_map_str(int os, const char* env, int n)
{
    return guarded([&] { Instance(os).set_routes(Environment(env, n).routes()); });
}

int ihk_os_kargs_str(int os, const char* env, int n, const char* default_kargs)
{
    return guarded([&] { set_kargs_with_hidos(Instance(os), Environment(env, n).kargs(default_kargs)); });
}

int ihk_create_os_str(int dev, int* os, const char* env, int n, const char* image, const char* default_kargs,
                      char* err_msg)
{
    const HandlersBlocked handlers;
    return guarded([&] {
        try {
            int& index = checked_array(os, 1, 1)[0];
            index = replace_instances(Pool(dev), Environment(env, n), image, default_kargs);
        } catch (const std::exception& error) {
            if (err_msg)
                std::snprintf(err_msg, IHK_ERR_MSG_SIZE, "%s", error.what());
            throw;
        }
    });
}
