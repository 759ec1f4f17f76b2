#include "comm/llc/api/boundary.h"
#include "comm/llc/context/job.h"

using namespace nagi::llc;

int llc_init(llc_context** llc)
{
    return call([&] {
        llc_context*& made = required(llc, "llc");
        made = join_job().release();
        return 0;
    });
}

int llc_open(llc_context** llc)
{
    return call([&] {
        llc_context*& made = required(llc, "llc");
        made = new Context(Settings::from_environment(), -1, true);
        return 0;
    });
}

int llc_close(llc_context* llc)
{
    const std::unique_ptr<Context> closed(llc);
    return call(llc, [&] {
        const int result = llc->leave();
        return result == 0 ? 0 : report(result, nullptr);
    });
}

int llc_own_address(llc_context* llc, llc_address* address)
{
    return call(llc, [&] {
        required(address, "address") = std::bit_cast<llc_address>(llc->post.own_address());
        return 0;
    });
}

int llc_add_peer(llc_context* llc, const llc_address* address)
{
    return call(llc,
                [&] { return llc->post.add_peer(std::bit_cast<Address>(required(address, "address"))); });
}

int llc_rank(llc_context* llc)
{
    return call(llc, [&] { return llc->post.rank(); });
}

int llc_size(llc_context* llc)
{
    return call(llc, [&] { return llc->post.size(); });
}

int llc_read_counters(llc_context* llc, llc_counters* counters)
{
    return call(llc, [&] {
        Network* const network = llc->post.network();
        required(counters, "counters") = llc->post.counters;
        counters->peers_in_use = std::count_if(llc->post.peers().begin(), llc->post.peers().end(),
                                               [](const auto& peer) { return !peer->error; });
        counters->pinnings = network ? network->pins().count() : 0;
        counters->engines = std::max(llc->mover.copying_threads(), network ? network->engines() : 0);
        return 0;
    });
}

int llc_read_host_buffer(llc_context* llc, llc_host_buffer* buffer)
{
    return call(llc, [&] {
        Network* const network = llc->post.network();
        required(buffer, "buffer") =
            network ? network->host_buffer().facts() : llc_host_buffer{UINT64_MAX, 0, 0};
        return 0;
    });
}
