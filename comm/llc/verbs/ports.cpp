// Which of the node's ports to use.
#include <algorithm>
#include <span>
#include <tuple>

#include "comm/llc/support/error.h"
#include "comm/llc/verbs/adapter.h"
#include "comm/llc/wire/key.h"

namespace nagi::llc {
namespace {

struct Port {
    std::shared_ptr<ibv_context> device;
    std::string device_name;
    uint8_t number;
    ibv_port_attr facts;

    // The bits of a width stand for 1, 4, 8, 12 and 2 lanes, and those of a speed for SDR, DDR, QDR, FDR10,
    // FDR, EDR, HDR and NDR. InfiniBand comes first, since beside it Ethernet is seldom meant for jobs.
    auto merit() const
    {
        constexpr std::array lanes{1, 4, 8, 12, 2, 1, 1, 1, 1};
        constexpr std::array gigabits{2, 4, 8, 10, 14, 25, 50, 100, 200};
        return std::tuple(facts.link_layer != IBV_LINK_LAYER_ETHERNET,
                          lanes[std::countr_zero(facts.active_width)] *
                              gigabits[std::countr_zero(facts.active_speed)]);
    }

    bool is_called(const std::string& name) const
    {
        return name == device_name || name == fmt::format("{}:{}", device_name, number);
    }
};

std::vector<Port> active_ports()
{
    int count = 0;
    const Owned<ibv_device*, ibv_free_device_list> devices(ibv_get_device_list(&count));
    std::string lack = count == 0 ? "this node has no RDMA device" : "no RDMA device has an active port";
    std::vector<Port> ports;
    for (ibv_device* device : std::span(devices.get(), count)) {
        // iWARP has no datagrams.
        if (device->transport_type != IBV_TRANSPORT_IB)
            continue;
        ibv_context* const opened = ibv_open_device(device);
        if (!opened) {
            lack = fmt::format("cannot open {}: {}", ibv_get_device_name(device), std::strerror(errno));
            continue;
        }
        Port port{{opened, ibv_close_device}, ibv_get_device_name(device), 1, {}};
        for (; ibv_query_port(opened, port.number, &port.facts) == 0; ++port.number)
            if (port.facts.state == IBV_PORT_ACTIVE)
                ports.push_back(port);
    }
    if (ports.empty())
        fail(ENODEV, "{}", lack);
    // Every node must count its rails alike.
    std::sort(ports.begin(), ports.end(), [](const Port& one, const Port& other) {
        return std::tie(one.device_name, one.number) < std::tie(other.device_name, other.number);
    });
    return ports;
}

std::vector<Port> fastest(std::vector<Port> ports)
{
    const auto best = std::max_element(ports.begin(), ports.end(), [](const Port& one, const Port& other) {
                          return one.merit() < other.merit();
                      })->merit();
    std::erase_if(ports, [&](const Port& port) { return port.merit() != best; });
    ports.resize(std::min<size_t>(ports.size(), max_adapters));
    return ports;
}

std::vector<Port> named(const std::vector<Port>& ports, const std::vector<std::string>& names)
{
    if (names.size() > max_adapters)
        fail(EINVAL, "LLC_DEVICES names {} devices, and the limit is {}", names.size(), max_adapters);
    std::vector<Port> chosen;
    for (const std::string& name : names) {
        const auto port =
            std::find_if(ports.begin(), ports.end(), [&](const Port& one) { return one.is_called(name); });
        if (port == ports.end())
            fail(ENODEV, "LLC_DEVICES names {}, which is no active port of this node", name);
        chosen.push_back(*port);
    }
    return chosen;
}

} // namespace

std::vector<std::unique_ptr<Adapter>> Adapter::open_all(const Settings& settings)
{
    std::vector<std::unique_ptr<Adapter>> adapters;
    for (Port& port :
         settings.devices.empty() ? fastest(active_ports()) : named(active_ports(), settings.devices))
        adapters.push_back(std::make_unique<Adapter>(port.device, port.number, adapters.size(), settings));
    return adapters;
}

} // namespace nagi::llc
