// fi_getinfo(): whether the provider suits a program, and what it then promises.
#include "comm/fabric/info.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <sstream>

#include "comm/fabric/offer.h"
#include "comm/fabric/peers.h"
#include "comm/fabric/provider.h"
#include "comm/fabric/refusal.h"

namespace nagi::fabric {
namespace {

constexpr uint64_t kinds = FI_MSG | FI_TAGGED;
constexpr uint64_t reach = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr uint64_t send_capabilities = kinds | FI_SEND;
constexpr uint64_t receive_capabilities = kinds | FI_RECV | FI_DIRECTED_RECV | FI_SOURCE;
constexpr uint64_t capabilities = send_capabilities | receive_capabilities | reach;

constexpr uint32_t protocol = 0x8000'011c; // The highest bit marks a provider's own
constexpr uint64_t fields_of_one_bit = 0xaaaa'aaaa'aaaa'aaaa;

// Only memory limits these, so a program that asks for more gets more.
constexpr size_t usual_queue = 4096;
constexpr size_t usual_pieces = 4;
constexpr size_t usual_objects = 256;

// A program may leave out any part of its hints.
template <class T> T given(const T* part) { return part ? *part : T{}; }

template <class T> T chosen(T hint, T otherwise) { return hint != T{} ? hint : otherwise; }

bool is_ours(const char* name) { return !name || strcasecmp(name, provider_name) == 0; }

// A list that starts with ^ names what is not wanted.
bool lists(const char* list, const char* name)
{
    std::istringstream names(list && *list != '^' ? list : "");
    for (std::string each; std::getline(names, each, ',');)
        if (strcasecmp(each.c_str(), name) == 0)
            return true;
    return false;
}

// Open MPI keeps its choice out of the hints. Its options reach a rank through the environment.
bool is_asked_for(const fi_info& hints)
{
    const char* const choices[] = {given(hints.fabric_attr).prov_name, std::getenv("FI_PROVIDER"),
                                   std::getenv("OMPI_MCA_mtl_ofi_provider_include"),
                                   std::getenv("OMPI_MCA_opal_common_ofi_provider_include")};
    return std::ranges::any_of(choices, [](const char* list) { return lists(list, provider_name); }) ||
           lists(std::getenv("OMPI_MCA_mtl"), "ofi");
}

const char* find_unmet_in_addresses(const fi_info& hints)
{
    if (hints.addr_format != FI_FORMAT_UNSPEC ||
        (hints.dest_addr && hints.dest_addrlen != sizeof(llc_address)))
        return "addresses have LLC's own format";
    if (hints.src_addr && (hints.src_addrlen != sizeof(llc_address) || !is_blank(address_at(hints.src_addr))))
        return "an endpoint's address cannot be chosen";
    return nullptr;
}

const char* find_unmet_in(const fi_tx_attr& send, const fi_rx_attr& receive)
{
    if (!within(send.caps | receive.caps, capabilities))
        return "a side's capabilities go beyond messages";
    if (!within(send.op_flags, default_send_flags) || !within(receive.op_flags, default_receive_flags))
        return "a default flag is not supported";
    if (!within(send.msg_order | receive.msg_order, FI_ORDER_SAS) || send.comp_order || receive.comp_order)
        return "the only order is FI_ORDER_SAS";
    if (send.inject_size > inject_size)
        return "the size to inject is too large";
    return nullptr;
}

const char* find_unmet_in(const fi_ep_attr& endpoint)
{
    if (chosen(endpoint.type, FI_EP_RDM) != FI_EP_RDM || chosen(endpoint.protocol, protocol) != protocol)
        return "an endpoint is FI_EP_RDM, with LLC's protocol";
    if (endpoint.max_msg_size > largest_message)
        return "the size of a message is too large";
    if (!within(endpoint.mem_tag_format, tag_bits))
        return "a tag has 62 bits";
    if (endpoint.tx_ctx_cnt > 1 || endpoint.rx_ctx_cnt > 1 || endpoint.auth_key_size)
        return "an endpoint has one context of its own, and no authorization key";
    return nullptr;
}

const char* find_unmet_in(const fi_domain_attr& domain)
{
    if (!is_ours(domain.name))
        return "the only domain is llc";
    if (domain.cq_data_size > data_size)
        return "remote CQ data has 4 bytes";
    if (!within(domain.caps, reach) || domain.max_ep_tx_ctx > 1 || domain.max_ep_rx_ctx > 1 ||
        domain.max_ep_stx_ctx || domain.max_ep_srx_ctx || domain.auth_key_size)
        return "a domain has nothing shared or scalable, and no authorization key";
    return nullptr;
}

// fi_freeinfo() frees it.
template <class T> T* copy_of(const T* bytes, size_t size)
{
    void* copy = std::malloc(size);
    if (!copy)
        throw std::bad_alloc();
    return static_cast<T*>(std::memcpy(copy, bytes, size));
}

uint64_t capabilities_for(uint64_t wanted)
{
    if (!wanted)
        return capabilities & ~reach;
    const uint64_t offered = chosen(wanted & kinds, kinds) | directions_of(wanted);
    return offered | (wanted & (FI_DIRECTED_RECV | FI_SOURCE));
}

template <class Side> void describe_side(Side& side, const Side& hints, uint64_t side_capabilities)
{
    side.caps = side_capabilities;
    side.op_flags = hints.op_flags;
    side.msg_order = FI_ORDER_SAS;
    side.size = std::max(hints.size, usual_queue);
    side.iov_limit = std::max(hints.iov_limit, usual_pieces);
}

void describe(fi_ep_attr& endpoint, const fi_ep_attr& hints)
{
    endpoint.type = FI_EP_RDM;
    endpoint.protocol = protocol;
    endpoint.protocol_version = 1;
    endpoint.max_msg_size = largest_message;
    endpoint.mem_tag_format = chosen(hints.mem_tag_format, fields_of_one_bit & tag_bits);
    endpoint.tx_ctx_cnt = endpoint.rx_ctx_cnt = 1;
}

void describe(fi_domain_attr& domain, const fi_domain_attr& hints, uint64_t offered_reach)
{
    domain.name = copy_of(provider_name, sizeof provider_name);
    domain.caps = offered_reach;
    domain.threading = chosen(hints.threading, FI_THREAD_SAFE);
    domain.control_progress = chosen(hints.control_progress, FI_PROGRESS_AUTO);
    domain.data_progress = chosen(hints.data_progress, FI_PROGRESS_AUTO);
    domain.resource_mgmt = FI_RM_ENABLED;
    domain.av_type = hints.av_type;
    domain.cq_data_size = data_size;
    domain.cq_cnt = std::max(hints.cq_cnt, usual_objects);
    domain.cntr_cnt = std::max(hints.cntr_cnt, usual_objects);
    domain.mr_cnt = std::max(hints.mr_cnt, usual_objects);
    domain.mr_iov_limit = std::max(hints.mr_iov_limit, usual_pieces);
    domain.ep_cnt = std::max({hints.ep_cnt, hints.tx_ctx_cnt, hints.rx_ctx_cnt, usual_objects});
    domain.tx_ctx_cnt = domain.rx_ctx_cnt = domain.ep_cnt;
    domain.max_ep_tx_ctx = domain.max_ep_rx_ctx = 1;
}

fi_info* offer_for(const fi_info& hints, uint64_t offered_reach)
{
    std::unique_ptr<fi_info, decltype(&fi_freeinfo)> info(fi_allocinfo(), fi_freeinfo);
    if (!info)
        throw std::bad_alloc();
    info->caps = capabilities_for(hints.caps) | offered_reach;
    const llc_address blank{};
    info->src_addr = copy_of(&blank, sizeof blank);
    info->src_addrlen = sizeof blank;
    if (hints.dest_addr) {
        info->dest_addr = copy_of(hints.dest_addr, hints.dest_addrlen);
        info->dest_addrlen = hints.dest_addrlen;
    }
    describe_side(*info->tx_attr, given(hints.tx_attr), info->caps & send_capabilities);
    describe_side(*info->rx_attr, given(hints.rx_attr), info->caps & receive_capabilities);
    info->tx_attr->inject_size = inject_size;
    if (!(info->tx_attr->op_flags & confirming_flags))
        info->tx_attr->op_flags |= FI_INJECT_COMPLETE;
    describe(*info->ep_attr, given(hints.ep_attr));
    describe(*info->domain_attr, given(hints.domain_attr), offered_reach);
    info->fabric_attr->name = copy_of(provider_name, sizeof provider_name);
    return info.release();
}

// libfabric asks every provider, so this is no cause for a warning.
int decline(const char* why)
{
    FI_INFO(&provider, FI_LOG_CORE, "%s\n", why);
    return -FI_ENODATA;
}

} // namespace

const char* find_unmet(const fi_info& hints)
{
    if (!within(hints.caps, capabilities))
        return "the capabilities go beyond messages";
    if (!is_ours(given(hints.fabric_attr).name))
        return "the only fabric is llc";
    for (const char* unmet :
         {find_unmet_in_addresses(hints), find_unmet_in(given(hints.tx_attr), given(hints.rx_attr)),
          find_unmet_in(given(hints.ep_attr)), find_unmet_in(given(hints.domain_attr))})
        if (unmet)
            return unmet;
    return nullptr;
}

// A node alone names no endpoint, and LLC chooses the adapters itself.
int get_info(uint32_t version, const char*, const char* service, uint64_t, const fi_info* hints,
             fi_info** info)
{
    return answer([&] {
        const fi_info wanted = given(hints);
        if (version < FI_VERSION(1, 5))
            return decline("the oldest interface that is served is 1.5");
        if (service)
            return decline("a service cannot be resolved: pass on what fi_getname gives");
        if (const char* unmet = find_unmet(wanted))
            return decline(unmet);
        // An MPI that takes whatever claims to reach other nodes would give up a transport that does, for one
        // that may lack the adapters.
        const uint64_t offered_reach = is_asked_for(wanted) ? reach : FI_LOCAL_COMM;
        if (!within((wanted.caps | given(wanted.domain_attr).caps) & reach, offered_reach))
            return decline("FI_REMOTE_COMM is only for a program that asks for llc by name");
        *info = offer_for(wanted, offered_reach);
        return 0;
    });
}

} // namespace nagi::fabric
