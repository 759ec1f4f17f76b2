#include "comm/llc/verbs/adapter.h"

#include <algorithm>
#include <cmath>

#include <netinet/in.h>
#include <poll.h>

#include "comm/llc/support/system.h"
#include "comm/llc/wire/key.h"

namespace nagi::llc {
namespace {

// One more would mean for ever. That is meant for a peer that has no buffer, but soft RoCE takes it so for a
// silent one too.
constexpr uint8_t retries = 6;

// The adapter tries 7 times, each for 4.096 us times a power of two, and may take four times as long.
uint8_t ack_timeout_for(std::chrono::duration<double> timeout)
{
    return static_cast<uint8_t>(
        std::min(31.0, std::round(std::log2(timeout.count() / (4 * (retries + 1)) / 4.096e-6))));
}

// Only RoCE v2 is routed, and a link-local address is not.
int merit(const ibv_gid_entry& entry)
{
    const auto address = std::bit_cast<in6_addr>(entry.gid);
    const int reach = IN6_IS_ADDR_V4MAPPED(&address) ? 2 : IN6_IS_ADDR_LINKLOCAL(&address) ? 0 : 1;
    return entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 1 + reach : 0;
}

ibv_gid_entry choose_gid(ibv_context& device, uint8_t port, size_t most, std::optional<unsigned> wanted)
{
    std::vector<ibv_gid_entry> entries(most);
    const ssize_t count = ibv_query_gid_table(&device, entries.data(), entries.size(), 0);
    check_code(static_cast<int>(std::max<ssize_t>(-count, 0)), "read an adapter's addresses");
    entries.resize(count);
    std::erase_if(entries, [&](const ibv_gid_entry& entry) {
        return entry.port_num != port || entry.gid_index != wanted.value_or(entry.gid_index);
    });
    if (entries.empty())
        fail(ENODEV, "{}:{} has no address{}", ibv_get_device_name(device.device), port,
             wanted ? " at LLC_GID_INDEX" : "");
    return *std::max_element(entries.begin(), entries.end(),
                             [](const auto& one, const auto& other) { return merit(one) < merit(other); });
}

void modify(ibv_qp& queue, ibv_qp_attr attributes, int mask)
{
    check_code(ibv_modify_qp(&queue, &attributes, IBV_QP_STATE | mask), "set up a queue pair");
}

} // namespace

Adapter::Adapter(std::shared_ptr<ibv_context> device, uint8_t port, unsigned index, const Settings& settings)
    : device_(std::move(device)), port_(port), index_(index), settings_(settings),
      ack_timeout_(ack_timeout_for(settings.timeout)), first_sequence_(random_word() & 0xffffff)
{
    ibv_device_attr facts{};
    check_code(ibv_query_device(device_.get(), &facts), "query an adapter");
    check_code(ibv_query_port(device_.get(), port_, &port_facts_), "query an adapter's port");
    const size_t gid_count = size_t{facts.phys_port_cnt} * port_facts_.gid_tbl_len;
    gid_ = choose_gid(*device_, port_, gid_count, settings.gid_index);
    reads_ = std::clamp(std::min(facts.max_qp_rd_atom, facts.max_qp_init_rd_atom), 1, 128);

    domain_.reset(ibv_alloc_pd(device_.get()));
    check(domain_ != nullptr, "make a protection domain");
    const int entries = std::min(facts.max_cqe, 4095);
    completions_ = make_completions(entries);
    // The rest is for receives, and for what a closed lane has left.
    room = entries / 2;
    scrap_.reset(ibv_reg_mr(domain(), &scrap_byte_, 1, IBV_ACCESS_LOCAL_WRITE));
    check(scrap_ != nullptr, "register memory with an adapter (see ulimit -l)");
    // No query tells how much data a request can hold.
    while (longest_inline_ > 0 && !try_to_create(IBV_QPT_RC, 1, nullptr, completions()))
        longest_inline_ /= 2;
}

bool Adapter::read_events() const
{
    bool is_fatal = false;
    pollfd events{device_->async_fd, POLLIN, 0};
    for (ibv_async_event event;
         poll(&events, 1, 0) == 1 && ibv_get_async_event(device_.get(), &event) == 0;) {
        const ibv_event_type type = event.event_type;
        is_fatal |= type == IBV_EVENT_DEVICE_FATAL || type == IBV_EVENT_CQ_ERR || type == IBV_EVENT_SRQ_ERR;
        ibv_ack_async_event(&event);
    }
    return is_fatal;
}

Terminal Adapter::terminal(const ibv_qp& queue) const
{
    return {std::bit_cast<Gid>(gid_.gid),
            queue.qp_num,
            (first_sequence_ + queue.qp_num) & 0xffffff,
            port_facts_.lid,
            static_cast<uint8_t>(port_facts_.active_mtu),
            reads_,
            index_};
}

CompletionQueue Adapter::make_completions(int entries) const
{
    CompletionQueue made(ibv_create_cq(device_.get(), entries, nullptr, nullptr, 0));
    check(made != nullptr, "make a completion queue");
    return made;
}

QueuePair Adapter::try_to_create(ibv_qp_type type, unsigned depth, ibv_srq* receives,
                                 ibv_cq* completions) const
{
    ibv_qp_init_attr wish{};
    wish.send_cq = wish.recv_cq = completions;
    wish.srq = receives;
    wish.cap = {.max_send_wr = depth,
                .max_recv_wr = 1,
                .max_send_sge = 1,
                .max_recv_sge = 1,
                .max_inline_data = type == IBV_QPT_RC ? longest_inline_ : 0};
    wish.qp_type = type;
    wish.sq_sig_all = 1;
    return QueuePair(ibv_create_qp(domain(), &wish));
}

QueuePair Adapter::create(ibv_qp_type type, unsigned depth, ibv_srq* receives, ibv_cq* completions) const
{
    QueuePair queue = try_to_create(type, depth, receives, completions);
    check(queue != nullptr, "make a queue pair");

    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_INIT;
    attributes.port_num = port_;
    attributes.pkey_index = settings_.partition_index;
    attributes.qkey = datagram_key;
    attributes.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    modify(*queue, attributes,
           IBV_QP_PKEY_INDEX | IBV_QP_PORT | (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
    return queue;
}

QueuePair Adapter::make_queue(unsigned depth, ibv_srq* receives) const
{
    return create(IBV_QPT_RC, depth, receives, completions());
}

QueuePair Adapter::make_queue_apart(unsigned depth, ibv_cq& completions) const
{
    return create(IBV_QPT_RC, depth, nullptr, &completions);
}

QueuePair Adapter::make_datagram_queue(unsigned depth, ibv_srq* receives) const
{
    QueuePair queue = create(IBV_QPT_UD, depth, receives, completions());
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_RTR;
    modify(*queue, attributes, 0);
    attributes.qp_state = IBV_QPS_RTS;
    modify(*queue, attributes, IBV_QP_SQ_PSN);
    return queue;
}

void Adapter::connect(ibv_qp& queue, const Terminal& other) const
{
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_RTR;
    attributes.ah_attr = path_to(other.gid, other.lid);
    attributes.path_mtu = std::min(port_facts_.active_mtu, static_cast<ibv_mtu>(other.mtu));
    attributes.dest_qp_num = other.queue;
    attributes.rq_psn = other.first_sequence;
    attributes.max_dest_rd_atomic = std::min(reads_, other.reads);
    attributes.min_rnr_timer = 12; // 0.64 ms
    modify(queue, attributes,
           IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
               IBV_QP_MIN_RNR_TIMER);

    attributes.qp_state = IBV_QPS_RTS;
    attributes.sq_psn = terminal(queue).first_sequence;
    attributes.timeout = ack_timeout_;
    attributes.retry_cnt = retries;
    attributes.rnr_retry = retries + 1;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic;
    modify(queue, attributes,
           IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

ibv_ah_attr Adapter::path_to(const Gid& gid, uint16_t lid) const
{
    ibv_ah_attr path{};
    path.port_num = port_;
    path.dlid = lid;
    path.sl = settings_.service_level;
    path.grh.traffic_class = settings_.traffic_class;
    path.grh.dgid = std::bit_cast<ibv_gid>(gid);
    path.grh.sgid_index = static_cast<uint8_t>(gid_.gid_index);
    path.grh.hop_limit = 64;
    path.is_global =
        port_facts_.link_layer == IBV_LINK_LAYER_ETHERNET || port_facts_.flags & IBV_QPF_GRH_REQUIRED;
    return path;
}

AddressHandle Adapter::handle_for(const Gid& gid, uint16_t lid) const
{
    ibv_ah_attr path = path_to(gid, lid);
    return AddressHandle(ibv_create_ah(domain(), &path));
}

void break_queue(ibv_qp& queue)
{
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_ERR;
    ibv_modify_qp(&queue, &attributes, IBV_QP_STATE);
}

} // namespace nagi::llc
