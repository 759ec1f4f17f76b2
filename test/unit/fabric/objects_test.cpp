#include <rdma/fi_rma.h>

#include <csignal>
#include <functional>
#include <thread>

#include "test/unit/fabric/rig.h"

namespace nagi::fabric {
namespace {

TEST(Info, WhatIsNotImplementedIsNotOffered)
{
    const std::function<void(fi_info&)> demands[] = {
        [](fi_info& hints) { hints.caps |= FI_RMA; },
        [](fi_info& hints) { hints.caps |= FI_MULTI_RECV; },
        [](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IN; },
        [](fi_info& hints) { hints.ep_attr->type = FI_EP_MSG; },
        [](fi_info& hints) { hints.ep_attr->mem_tag_format = ~uint64_t{0}; },
        [](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT; },
        [](fi_info& hints) { hints.tx_attr->inject_size = 4097; },
        [](fi_info& hints) { hints.tx_attr->op_flags = FI_MATCH_COMPLETE; },
        [](fi_info& hints) { hints.rx_attr->msg_order = FI_ORDER_WAW; },
        [](fi_info& hints) { hints.domain_attr->cq_data_size = 8; },
    };
    ASSERT_TRUE(ask_for(hints_for(FI_MSG)));
    for (const auto& demand : demands) {
        const Info hints = hints_for(FI_MSG);
        demand(*hints);
        EXPECT_FALSE(ask_for(hints)) << &demand - demands;
    }
}

TEST(Info, OnlyTheKindsAndDirectionsThatWereAskedForAreOn)
{
    constexpr uint64_t primary = FI_MSG | FI_TAGGED | FI_SEND | FI_RECV | FI_DIRECTED_RECV;
    EXPECT_EQ(ask_for(hints_for(FI_TAGGED))->caps & primary, FI_TAGGED | FI_SEND | FI_RECV);
    EXPECT_EQ(ask_for(hints_for(FI_MSG | FI_SEND))->caps & primary, FI_MSG | FI_SEND);
    EXPECT_EQ(ask_for(nullptr)->caps & primary, primary);
}

TEST(Objects, WhatIsInUseStaysOpen)
{
    const Node node;
    for (fid_t object :
         {&node.fabric->fid, &node.domain->fid, &node.addresses->fid, &node.sent->fid, &node.counter->fid})
        EXPECT_EQ(fi_close(object), -FI_EBUSY);
}

TEST(Objects, AnEndpointIsBoundThenEnabledThenUsed)
{
    const Node node({.enabled = false}), other;
    EXPECT_EQ(fi_inject(node.endpoint, "", 0, 0), -FI_EOPBADSTATE);
    EXPECT_EQ(fi_enable(node.endpoint), -FI_ENOAV);
    EXPECT_EQ(fi_ep_bind(node.endpoint, &other.addresses->fid, 0), -FI_EDOMAIN);
    EXPECT_OK(fi_ep_bind(node.endpoint, &node.addresses->fid, 0));
    EXPECT_OK(fi_ep_bind(node.endpoint, &node.sent->fid, FI_SEND));
    EXPECT_EQ(fi_enable(node.endpoint), -FI_ENOCQ);
    EXPECT_EQ(fi_ep_bind(node.endpoint, &node.received->fid, FI_SEND | FI_RECV), -FI_EINVAL);
    EXPECT_OK(fi_ep_bind(node.endpoint, &node.sent->fid, FI_RECV));
    EXPECT_OK(fi_enable(node.endpoint));
    EXPECT_EQ(fi_ep_bind(node.endpoint, &node.counter->fid, FI_SEND), -FI_EOPBADSTATE);
}

TEST(Objects, BadCallsGetAnError)
{
    const Pair pair;
    const Node& node = pair.sender;
    Bytes bytes(4097);
    fi_context unclaimed{};
    fid_cq* queue;
    fi_cq_attr with_file{.wait_obj = FI_WAIT_FD};
    fid_mr* region;
    EXPECT_EQ(node.send(1, 0, bytes), -FI_EINVAL);
    EXPECT_EQ(node.send(FI_ADDR_UNSPEC, 0, bytes), -FI_EINVAL);
    EXPECT_EQ(node.send(0, 0, bytes, FI_INJECT), -FI_EMSGSIZE);
    EXPECT_EQ(node.send(0, 0, bytes, FI_FENCE), -FI_EBADFLAGS);
    EXPECT_EQ(node.receive(1, 0, bytes), -FI_EINVAL);
    EXPECT_EQ(node.receive(0, 0, bytes, FI_MULTI_RECV), -FI_EBADFLAGS);
    EXPECT_EQ(node.receive(0, 0, bytes, FI_DISCARD), -FI_EBADFLAGS);
    EXPECT_EQ(node.receive(0, 0, bytes, FI_PEEK | FI_CLAIM), -FI_EINVAL);
    EXPECT_EQ(node.receive(0, 0, bytes, FI_CLAIM, &unclaimed), -FI_EINVAL);
    EXPECT_EQ(fi_read(node.endpoint, bytes.data(), 1, nullptr, 0, 0, 0, nullptr), -FI_ENOSYS);
    EXPECT_EQ(fi_cq_open(node.domain, &with_file, &queue, nullptr), -FI_ENOSYS);
    EXPECT_EQ(fi_mr_reg(node.domain, bytes.data(), 1, FI_REMOTE_READ, 0, 0, 0, &region, nullptr),
              -FI_EOPNOTSUPP);
    EXPECT_TRUE(Node::is_empty(node.sent) && Node::is_empty(node.received));
}

TEST(Addresses, TheLowestFreeIndexIsUsed)
{
    const Node node, other;
    for (fi_addr_t index = 0; index < 4; ++index)
        EXPECT_EQ(node.meet(node.endpoint), index);
    fi_addr_t gone[] = {2, 1};
    EXPECT_OK(fi_av_remove(node.addresses, gone, 2, 0));
    EXPECT_EQ(fi_av_remove(node.addresses, gone, 1, 0), -FI_EINVAL);
    EXPECT_EQ(fi_inject(node.endpoint, "", 0, 1), -FI_EINVAL);
    for (const fi_addr_t index : {1, 2, 4})
        EXPECT_EQ(node.meet(other.endpoint), index);

    Name name;
    size_t size = name.size();
    EXPECT_OK(fi_av_lookup(node.addresses, 2, name.data(), &size));
    EXPECT_EQ(name, Node::name_of(other.endpoint));
    char text[8];
    size = sizeof text;
    EXPECT_TRUE(
        std::string_view(fi_av_straddr(node.addresses, name.data(), text, &size)).starts_with("llc://"));
    EXPECT_GT(size, sizeof text);
}

TEST(Addresses, ABadOneFailsAlone)
{
    const Node node;
    Name names[3]{};
    names[1].fill('x');
    names[2] = Node::name_of(node.endpoint);
    fi_addr_t indices[3];
    int errors[3];
    EXPECT_EQ(fi_av_insert(node.addresses, names, 3, indices, FI_SYNC_ERR, errors), 1);
    EXPECT_EQ(std::vector(indices, indices + 3),
              (std::vector<fi_addr_t>{FI_ADDR_NOTAVAIL, FI_ADDR_NOTAVAIL, 0}));
    EXPECT_EQ(std::vector(errors, errors + 3), (std::vector{FI_EINVAL, FI_EINVAL, 0}));
}

TEST(Addresses, TheSourceIsAnIndexThatTheSenderHasNow)
{
    const Node sender, receiver;
    sender.meet(receiver.endpoint);
    Bytes none;
    const auto source = [&] {
        EXPECT_OK(sender.send(0, 0, none));
        EXPECT_OK(receiver.receive(FI_ADDR_UNSPEC, 0, none));
        return Node::next_in(receiver.received).source;
    };
    EXPECT_EQ(source(), FI_ADDR_NOTAVAIL);
    receiver.meet(receiver.endpoint);
    fi_addr_t first = receiver.meet(sender.endpoint), second = receiver.meet(sender.endpoint);
    EXPECT_EQ(source(), first);
    EXPECT_OK(fi_av_remove(receiver.addresses, &first, 1, 0));
    EXPECT_EQ(source(), second);
    EXPECT_OK(fi_av_remove(receiver.addresses, &second, 1, 0));
    EXPECT_EQ(source(), FI_ADDR_NOTAVAIL);
}

TEST(Addresses, AMessageThatCameBeforeItsSendersAddressMatchesIt)
{
    const Node sender, receiver;
    Bytes none;
    EXPECT_OK(sender.send(sender.meet(receiver.endpoint), 7, none));
    receiver.await_message(7);
    EXPECT_OK(receiver.receive(receiver.meet(sender.endpoint), 7, none));
    EXPECT_EQ(Node::next_in(receiver.received).source, 0u);
}

TEST(Addresses, EndpointsShareAVectorAndQueues)
{
    const Node node;
    const fi_addr_t first = node.meet(node.endpoint);
    fid_ep* second;
    ASSERT_EQ(fi_endpoint(node.domain, node.info.get(), &second, nullptr), 0);
    node.enable(second);
    const fi_addr_t other = node.meet(second);
    for (const auto& [from, to, source, target] : {std::tuple{second, node.endpoint, other, first},
                                                   {node.endpoint, second, first, other},
                                                   {second, second, other, other}}) {
        EXPECT_OK(fi_recv(to, nullptr, 0, nullptr, source, nullptr));
        EXPECT_OK(fi_inject(from, nullptr, 0, target));
        EXPECT_EQ(Node::next_in(node.received).source, source);
    }
    EXPECT_OK(fi_close(&second->fid));
    EXPECT_TRUE(Node::is_empty(node.received));
}

TEST(Queues, EachFormatIsWrittenToItsOwnSize)
{
    for (const auto& [format, size] : {std::pair{FI_CQ_FORMAT_CONTEXT, sizeof(fi_cq_entry)},
                                       {FI_CQ_FORMAT_MSG, sizeof(fi_cq_msg_entry)},
                                       {FI_CQ_FORMAT_DATA, sizeof(fi_cq_data_entry)},
                                       {FI_CQ_FORMAT_TAGGED, sizeof(fi_cq_tagged_entry)}}) {
        const Node node({.format = format});
        const fi_addr_t self = node.meet(node.endpoint);
        int contexts[2];
        for (int& context : contexts)
            EXPECT_OK(node.send(self, 0, {}, FI_INJECT, &context));
        std::vector<void*> entries(2 * size / sizeof(void*));
        EXPECT_EQ(fi_cq_read(node.sent, entries.data(), 2), 2);
        EXPECT_EQ(entries[0], &contexts[0]);
        EXPECT_EQ(entries[entries.size() / 2], &contexts[1]);
    }
}

TEST(Queues, AWaitEndsAtItsLimitOrAtASignal)
{
    const Node node;
    fi_cq_tagged_entry entry;
    std::thread waiter([&] { EXPECT_EQ(fi_cq_sread(node.sent, &entry, 1, nullptr, -1), -FI_EAGAIN); });
    EXPECT_OK(fi_cq_signal(node.sent));
    waiter.join();

    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(fi_cq_sread(node.sent, &entry, 1, nullptr, 20), -FI_EAGAIN);
    EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(20));
    EXPECT_EQ(fi_cntr_wait(node.counter, 1, 1), -FI_ETIMEDOUT);
}

TEST(Queues, ASignalIsNoTimeout)
{
    const Node node;
    const auto before = std::signal(SIGUSR1, [](int) {});
    std::jthread sender([waiter = pthread_self()](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
            pthread_kill(waiter, SIGUSR1);
    });
    EXPECT_EQ(fi_cntr_wait(node.counter, 1, -1), -FI_EINTR);
    sender = {};
    std::signal(SIGUSR1, before);
}

} // namespace
} // namespace nagi::fabric
