#include "comm/llc/verbs/exchange.h"

namespace nagi::llc {
namespace {

constexpr unsigned receive_depth = 256;
constexpr unsigned datagram_depth = 256;

Buffer& needed(Buffer* buffer)
{
    if (!buffer)
        fail(ENOMEM, "cannot register buffers with the adapter: see ulimit -l");
    return *buffer;
}

} // namespace

int Poster::post(ibv_qp& queue, ibv_send_wr request, ibv_sge part)
{
    request.wr_id = address_of(this);
    request.sg_list = &part;
    request.num_sge = 1;
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(&queue, &request, &refused);
}

Exchange::Exchange(Adapter& adapter, Buffers& buffers, Address& own)
    : adapter_(adapter), own_(own), buffers_(buffers), room_(datagram_depth)
{
    ibv_srq_init_attr wish{nullptr, {.max_wr = receive_depth, .max_sge = 1, .srq_limit = 0}};
    receives_.reset(ibv_create_srq(adapter.domain(), &wish));
    check(receives_ != nullptr, "make a shared receive queue");
    for (unsigned count = 0; count < receive_depth; ++count)
        post_receive(needed(buffers_.take()));
    // So that there are buffers for sends, whatever the program registers later.
    buffers_.give(needed(buffers_.take()));
    datagrams_ = adapter.make_datagram_queue(datagram_depth, receives());

    const Terminal terminal = adapter.terminal(*datagrams_);
    own.gid = terminal.gid;
    own.lid = terminal.lid;
    own.datagram_queue = terminal.queue;
}

Buffer* Exchange::received_into(const ibv_wc& completion)
{
    return completion.wr_id % 2 == 1 ? pointer_to<Buffer>(completion.wr_id - 1) : nullptr;
}

void Exchange::post_receive(Buffer& buffer)
{
    ibv_sge part = buffer.part(sizeof buffer.bytes);
    ibv_recv_wr request{address_of(&buffer) + 1, nullptr, &part, 1}, *refused = nullptr;
    check_code(ibv_post_srq_recv(receives(), &request, &refused), "post a receive");
}

std::optional<Datagram> Exchange::read_datagram(const ibv_wc& completion, const Buffer& buffer) const
{
    if (completion.byte_len != sizeof(ibv_grh) + sizeof(Datagram))
        return std::nullopt;
    Bytes bytes = Bytes(buffer.bytes).subspan(sizeof(ibv_grh));
    const auto datagram = take<Datagram>(bytes);
    return datagram.version == wire_version && datagram.to == own_.id ? std::optional(datagram)
                                                                      : std::nullopt;
}

void Exchange::send_datagram(const Address& to, ibv_ah& handle, Datagram datagram)
{
    Buffer* const buffer = room_ > 0 && adapter_.room > 0 ? buffers_.take() : nullptr;
    if (!buffer)
        return;
    datagram.to = to.id;
    datagram.from = own_;
    copy(buffer->bytes, bytes_of(datagram));
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    request.wr.ud = {&handle, to.datagram_queue, Adapter::datagram_key};
    if (post(*datagrams_, request, buffer->part(sizeof datagram)) != 0)
        return buffers_.give(*buffer);
    sent_.push_back(*buffer);
    --room_;
    --adapter_.room;
}

void Exchange::completed(ibv_wc_status /*status*/)
{
    buffers_.give(*sent_.pop_front());
    ++room_;
    ++adapter_.room;
}

} // namespace nagi::llc
