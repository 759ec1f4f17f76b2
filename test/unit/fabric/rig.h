// Endpoints of one process, opened as libfabric would open them.
#pragma once

#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <memory>
#include <vector>

#include "comm/fabric/provider.h"

namespace nagi::fabric {

#define EXPECT_OK(call) EXPECT_EQ(call, 0)

constexpr int patience = 60'000; // Milliseconds
constexpr size_t small = 100, large = 100'000;

struct FreeInfo {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;
using Name = std::array<char, 48>;
using Bytes = std::vector<char>;

inline Info hints_for(uint64_t capabilities)
{
    Info hints(fi_allocinfo());
    hints->caps = capabilities;
    return hints;
}

inline Info ask_for(const Info& hints)
{
    fi_info* info = nullptr;
    const int result = fi_prov_ini()->getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &info);
    EXPECT_EQ(result, info ? 0 : -FI_ENODATA);
    return Info(info);
}

inline Bytes pattern(size_t size, unsigned seed = 0)
{
    Bytes bytes(size);
    for (size_t i = 0; i < size; ++i)
        bytes[i] = static_cast<char>(i % 251 + seed);
    return bytes;
}

struct Completion : fi_cq_err_entry {
    fi_addr_t source = FI_ADDR_NOTAVAIL;
};

struct Options {
    uint64_t capabilities = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV | FI_SOURCE;
    uint64_t binding = 0;
    fi_cq_format format = FI_CQ_FORMAT_TAGGED;
    bool enabled = true;
};

// A domain with one endpoint, and a queue for each direction.
struct Node {
    explicit Node(const Options& options = {}) : info(ask_for(hints_for(options.capabilities)))
    {
        fi_av_attr table{};
        fi_cq_attr queue{.format = options.format, .wait_obj = FI_WAIT_UNSPEC};
        fi_cntr_attr counts{.wait_obj = FI_WAIT_UNSPEC};
        EXPECT_OK(fi_prov_ini()->fabric(info->fabric_attr, &fabric, nullptr));
        EXPECT_OK(fi_domain(fabric, info.get(), &domain, nullptr));
        EXPECT_OK(fi_av_open(domain, &table, &addresses, nullptr));
        EXPECT_OK(fi_cq_open(domain, &queue, &sent, nullptr));
        EXPECT_OK(fi_cq_open(domain, &queue, &received, nullptr));
        EXPECT_OK(fi_cntr_open(domain, &counts, &counter, nullptr));
        EXPECT_OK(fi_endpoint(domain, info.get(), &endpoint, nullptr));
        if (options.enabled)
            enable(endpoint, options.binding);
    }
    Node(const Node&) = delete;

    ~Node()
    {
        if (endpoint)
            close_endpoint();
        for (fid_t object :
             {&counter->fid, &received->fid, &sent->fid, &addresses->fid, &domain->fid, &fabric->fid})
            EXPECT_OK(fi_close(object));
    }

    void enable(fid_ep* which, uint64_t binding = 0) const
    {
        EXPECT_OK(fi_ep_bind(which, &addresses->fid, 0));
        EXPECT_OK(fi_ep_bind(which, &sent->fid, FI_SEND | binding));
        EXPECT_OK(fi_ep_bind(which, &received->fid, FI_RECV | binding));
        EXPECT_OK(fi_ep_bind(which, &counter->fid, FI_SEND | FI_RECV));
        EXPECT_OK(fi_enable(which));
    }

    void close_endpoint() { EXPECT_OK(fi_close(&std::exchange(endpoint, nullptr)->fid)); }

    static Name name_of(fid_ep* which)
    {
        Name name;
        size_t size = name.size();
        EXPECT_OK(fi_getname(&which->fid, name.data(), &size));
        return name;
    }

    fi_addr_t meet(fid_ep* other) const
    {
        fi_addr_t index = FI_ADDR_NOTAVAIL;
        EXPECT_EQ(fi_av_insert(addresses, name_of(other).data(), 1, &index, 0, nullptr), 1);
        return index;
    }

    // The next entry, good or bad. Each format is the start of a failure's.
    static Completion next_in(fid_cq* queue)
    {
        Completion entry{};
        ssize_t result = fi_cq_sreadfrom(queue, &entry, 1, &entry.source, nullptr, patience);
        if (result == -FI_EAVAIL)
            result = fi_cq_readerr(queue, &entry, 0);
        EXPECT_EQ(result, 1);
        return entry;
    }

    static bool is_empty(fid_cq* queue) { return fi_cq_read(queue, nullptr, 0) == -FI_EAGAIN; }

    ssize_t send(fi_addr_t to, uint64_t tag, const Bytes& bytes, uint64_t flags = 0,
                 void* context = nullptr) const
    {
        const iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
        const fi_msg_tagged message{
            .msg_iov = &piece, .iov_count = 1, .addr = to, .tag = tag, .context = context};
        return fi_tsendmsg(endpoint, &message, flags);
    }

    ssize_t receive(fi_addr_t from, uint64_t tag, Bytes& bytes, uint64_t flags = 0,
                    void* context = nullptr) const
    {
        const iovec piece{bytes.data(), bytes.size()};
        const fi_msg_tagged message{
            .msg_iov = &piece, .iov_count = 1, .addr = from, .tag = tag, .context = context};
        return fi_trecvmsg(endpoint, &message, flags);
    }

    Completion peek(uint64_t tag, uint64_t flags = 0, void* context = nullptr) const
    {
        Bytes none;
        EXPECT_OK(receive(FI_ADDR_UNSPEC, tag, none, FI_PEEK | FI_COMPLETION | flags, context));
        return next_in(received);
    }

    Completion await_message(uint64_t tag, uint64_t flags = 0, void* context = nullptr) const
    {
        for (;; sched_yield())
            if (const Completion entry = peek(tag, flags, context); entry.err != FI_ENOMSG)
                return entry;
    }

    Info info;
    fid_fabric* fabric = nullptr;
    fid_domain* domain = nullptr;
    fid_av* addresses = nullptr;
    fid_cq *sent = nullptr, *received = nullptr;
    fid_cntr* counter = nullptr;
    fid_ep* endpoint = nullptr;
};

// Each is the other's address 0.
struct Pair {
    explicit Pair(const Options& options = {}) : sender(options), receiver(options)
    {
        sender.meet(receiver.endpoint);
        receiver.meet(sender.endpoint);
    }

    Node sender, receiver;
};

} // namespace nagi::fabric
