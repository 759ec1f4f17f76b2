// An open /dev/mcdN or /dev/mcosN, and the requests of ihk/abi/admin.h on it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ihk/lib/file.h"
#include "ihk/lib/lists.h"

namespace nagi::ihk {

// The other devices are cards.
inline constexpr int host_device = 0;

std::string pool_path(int device = host_device);
std::string instance_path(int index);

bool driver_is_loaded();

// The host and its cards, or none without the driver.
std::vector<int> devices();
bool has_device(int device);

class Device {
public:
    // Requests are about `instance`, which /dev/mcd0 can also answer for.
    Device(const std::string& path, int instance);

    int ask(nagi_admin_operation operation, int64_t argument = 0) const
    {
        size_t size = 0;
        return call(operation, argument, nullptr, size);
    }

    template <class Items>
    void send(nagi_admin_operation operation, const Items& items, int64_t argument = 0) const
    {
        size_t size = std::span(items).size_bytes();
        call(operation, argument, std::data(items), size);
    }

    // For a request whose answer takes the place of its input.
    template <class Item> void exchange(nagi_admin_operation operation, Item& item) const
    {
        size_t size = sizeof item;
        call(operation, 0, &item, size);
    }

    template <class Item>
    std::vector<Item> list(nagi_admin_operation operation, int64_t argument = 0, size_t expected = 64) const
    {
        std::vector<Item> items(expected);
        for (size_t room = 0, size = 1; size > room;) {
            room = size = items.size() * sizeof(Item);
            call(operation, argument, items.data(), size);
            items.resize(size / sizeof(Item));
        }
        return items;
    }

    // If there are too many to list, one for each node.
    Chunks chunks_of(int owner) const;

    // The device that was opened, for NAGI_POOL, or else the one that an instance draws on.
    nagi_device_status describe(int owner) const;

    int instance() const { return instance_; }

private:
    int call(nagi_admin_operation operation, int64_t argument, const void* data, size_t& size) const;

    File file_;
    int instance_;
};

} // namespace nagi::ihk
