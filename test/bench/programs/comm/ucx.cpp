// UCX's tagged messages, used at their cheapest: one thread, no callbacks, and requests in our own memory.
#include "test/bench/programs/comm/library.h"

#include <err.h>
#include <ucp/api/ucp.h>

namespace bench {
namespace {

constexpr ucp_tag_t whole_tag = ~ucp_tag_t{0};

void check(ucs_status_t status)
{
    if (status != UCS_OK)
        errx(1, "UCX: %s", ucs_status_string(status));
}

ucp_tag_t tag_from(unsigned sender, unsigned tag) { return ucp_tag_t{sender} << 32 | tag; }

// One send or receive at a time.
class Request {
public:
    // UCX keeps its part below the address that it is given.
    explicit Request(size_t size) : room_(size)
    {
        parameters_.op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST;
        parameters_.request = room_.data() + size;
    }

    void send(ucp_ep_h peer, ucp_tag_t tag, Words words)
    {
        started_ = ucp_tag_send_nbx(peer, words.data(), words.size_bytes(), tag, &parameters_);
    }

    void receive(ucp_worker_h worker, ucp_tag_t tag, Words words)
    {
        started_ = ucp_tag_recv_nbx(worker, words.data(), words.size_bytes(), tag, whole_tag, &parameters_);
    }

    bool has_ended() const
    {
        if (!started_)
            return true;
        const ucs_status_t status =
            UCS_PTR_IS_ERR(started_) ? UCS_PTR_STATUS(started_) : ucp_request_check_status(started_);
        if (status == UCS_INPROGRESS)
            return false;
        check(status);
        return true;
    }

private:
    std::vector<std::byte> room_;
    ucp_request_param_t parameters_{};
    ucs_status_ptr_t started_ = nullptr;
};

struct Worker {
    ucp_worker_h handle = nullptr;
    size_t request_size = 0;
    unsigned rank = 0;
    std::vector<ucp_ep_h> peers;
};

// UCX has no persistent requests, so each round posts all transfers anew.
class UcxPattern final : public Pattern {
public:
    UcxPattern(const Worker& worker, std::span<const Transfer> receives, std::span<const Transfer> sends)
        : worker_(worker), receives_(receives.begin(), receives.end()), sends_(sends.begin(), sends.end())
    {
        requests_.reserve(receives.size() + sends.size());
        while (requests_.size() < receives.size() + sends.size())
            requests_.emplace_back(worker.request_size);
    }

    void start() override
    {
        auto request = awaited_ = requests_.begin();
        for (const auto& [peer, tag, words] : receives_)
            request++->receive(worker_.handle, tag_from(peer, tag), words);
        for (const auto& [peer, tag, words] : sends_)
            request++->send(worker_.peers[peer], tag_from(worker_.rank, tag), words);
    }

    bool test() override
    {
        while (awaited_ != requests_.end()) {
            if (awaited_->has_ended())
                ++awaited_;
            else if (ucp_worker_progress(worker_.handle) == 0)
                return false;
        }
        return true;
    }

private:
    const Worker& worker_;
    std::vector<Transfer> receives_, sends_;
    std::vector<Request> requests_;
    std::vector<Request>::iterator awaited_;
};

class Ucx final : public Library {
public:
    explicit Ucx(Meeting& meeting) : meeting_(meeting)
    {
        ucp_params_t wanted{};
        wanted.field_mask = UCP_PARAM_FIELD_FEATURES;
        wanted.features = UCP_FEATURE_TAG;
        check(ucp_init(&wanted, nullptr, &context_));

        ucp_context_attr_t attributes{};
        attributes.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE;
        check(ucp_context_query(context_, &attributes));
        worker_.request_size = attributes.request_size;
        request_ = Request(worker_.request_size);

        ucp_worker_params_t mode{};
        mode.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
        mode.thread_mode = UCS_THREAD_MODE_SINGLE;
        check(ucp_worker_create(context_, &mode, &worker_.handle));

        ucp_address_t* address = nullptr;
        size_t length = 0;
        check(ucp_worker_get_address(worker_.handle, &address, &length));
        meeting.join({reinterpret_cast<const std::byte*>(address), length});
        worker_.rank = meeting.rank();
        ucp_worker_release_address(worker_.handle, address);
        for (unsigned rank = 0; rank < meeting.ranks(); rank++)
            worker_.peers.push_back(worker_.rank == 0 || rank == 0 ? connect(rank) : nullptr);
    }

    ~Ucx() override
    {
        ucp_worker_destroy(worker_.handle);
        ucp_cleanup(context_);
    }

    void send(unsigned peer, Words words) override
    {
        request_.send(worker_.peers[peer], tag_from(worker_.rank, 0), words);
        wait();
    }

    void receive(unsigned peer, Words words) override
    {
        request_.receive(worker_.handle, tag_from(peer, 0), words);
        wait();
    }

    std::unique_ptr<Pattern> declare(std::span<const Transfer> receives,
                                     std::span<const Transfer> sends) override
    {
        return std::make_unique<UcxPattern>(worker_, receives, sends);
    }

    // UCX takes only the address of a worker that lives, so all these endpoints lead to rank 1.
    bool add_idle_peer() override { return connect(1) != nullptr; }

private:
    ucp_ep_h connect(unsigned rank)
    {
        ucp_ep_params_t remote{};
        remote.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
        remote.address = static_cast<const ucp_address_t*>(meeting_.address_of(rank));
        ucp_ep_h endpoint = nullptr;
        check(ucp_ep_create(worker_.handle, &remote, &endpoint));
        return endpoint;
    }

    void wait()
    {
        while (!request_.has_ended())
            ucp_worker_progress(worker_.handle);
    }

    Meeting& meeting_;
    ucp_context_h context_ = nullptr;
    Worker worker_;
    Request request_{0};
};

} // namespace

std::unique_ptr<Library> Library::open(Meeting& meeting) { return std::make_unique<Ucx>(meeting); }

} // namespace bench
