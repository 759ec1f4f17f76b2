#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>
#include <random>
#include <thread>

#include "test/unit/fabric/rig.h"

namespace nagi::fabric {
namespace {

constexpr uint64_t largest_tag = (uint64_t{1} << 62) - 1;

class Sized : public testing::TestWithParam<size_t>, protected Pair {
protected:
    const size_t size = GetParam();
    const Bytes out = pattern(size);
    Bytes in = Bytes(size);
    fi_context context{};
};
INSTANTIATE_TEST_SUITE_P(, Sized, testing::Values(small, large));

TEST_P(Sized, ACompletionDescribesItsMessage)
{
    EXPECT_OK(fi_trecv(receiver.endpoint, in.data(), size, nullptr, 0, 0, ~uint64_t{0}, &in));
    EXPECT_OK(
        fi_tsenddata(sender.endpoint, out.data(), size, nullptr, 0xffff'ffff, 0, largest_tag, &context));
    const Completion got = Node::next_in(receiver.received), sent = Node::next_in(sender.sent);
    EXPECT_EQ(
        std::tie(got.err, got.op_context, got.flags, got.len, got.data, got.tag, got.source),
        std::tuple(0, &in, FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA, size, 0xffff'ffff, largest_tag, 0u));
    EXPECT_EQ(std::tie(sent.err, sent.op_context, sent.flags), std::tuple(0, &context, FI_SEND | FI_TAGGED));
    EXPECT_EQ(in, out);
}

TEST_P(Sized, TaggedAndPlainMessagesDoNotMix)
{
    EXPECT_OK(fi_trecv(receiver.endpoint, nullptr, 0, nullptr, 0, 0, ~uint64_t{0}, &context));
    EXPECT_OK(fi_send(sender.endpoint, out.data(), size, nullptr, 0, nullptr));
    EXPECT_OK(fi_tinject(sender.endpoint, nullptr, 0, 0, ~uint64_t{0}));
    EXPECT_EQ(Node::next_in(receiver.received).flags, FI_RECV | FI_TAGGED);
    EXPECT_OK(fi_recv(receiver.endpoint, in.data(), size, nullptr, 0, nullptr));
    EXPECT_EQ(Node::next_in(receiver.received).flags, FI_RECV | FI_MSG);
    EXPECT_EQ(in, out);
}

TEST_P(Sized, TruncationFillsThePiecesAndTellsTheRest)
{
    Bytes first(10), second(size / 2 - 10);
    const iovec pieces[] = {{first.data(), first.size()}, {}, {second.data(), second.size()}};
    EXPECT_OK(fi_trecvv(receiver.endpoint, pieces, nullptr, 3, 0, 5, 0, &context));
    EXPECT_OK(sender.send(0, 5, out));
    const Completion got = Node::next_in(receiver.received);
    EXPECT_EQ(std::tie(got.err, got.op_context, got.len, got.olen, got.tag),
              std::tuple(FI_ETRUNC, &context, size / 2, size / 2, 5u));
    first.insert(first.end(), second.begin(), second.end());
    EXPECT_EQ(first, pattern(size / 2));
    EXPECT_EQ(Node::next_in(sender.sent).err, 0);
    EXPECT_EQ(fi_cntr_readerr(receiver.counter), 1u);
}

TEST_P(Sized, AClaimedMessageIsOnlyTheClaimants)
{
    EXPECT_OK(sender.send(0, 5, out));
    EXPECT_EQ(receiver.await_message(5).len, size);
    EXPECT_EQ(receiver.peek(5, FI_CLAIM, &context).len, size);
    EXPECT_EQ(receiver.peek(5).err, FI_ENOMSG);
    EXPECT_OK(receiver.receive(0, 5, in, FI_CLAIM, &context));
    EXPECT_EQ(receiver.receive(0, 5, in, FI_CLAIM, &context), -FI_EINVAL);
    EXPECT_EQ(Node::next_in(receiver.received).len, size);
    EXPECT_EQ(in, out);
    EXPECT_EQ(fi_cntr_read(receiver.counter), 1u);
}

TEST_P(Sized, ADiscardedMessageIsGoneAndItsSendEnds)
{
    EXPECT_OK(sender.send(0, 5, out));
    EXPECT_OK(sender.send(0, 5, out));
    const Completion discarded = receiver.await_message(5, FI_DISCARD);
    EXPECT_EQ(std::tie(discarded.err, discarded.len), std::tuple(0, size));
    receiver.await_message(5, FI_CLAIM, &context);
    EXPECT_OK(receiver.receive(0, 5, in, FI_CLAIM | FI_DISCARD, &context));
    EXPECT_EQ(Node::next_in(receiver.received).err, 0);
    EXPECT_EQ(in, Bytes(size));
    EXPECT_EQ(receiver.peek(5).err, FI_ENOMSG);
    EXPECT_OK(fi_cntr_wait(sender.counter, 2, patience));
}

TEST_P(Sized, ACancelThatRacesLosesNoMessage)
{
    for (int round = 0; round < 100; ++round) {
        in.assign(size, 0);
        EXPECT_OK(receiver.receive(0, 5, in, 0, &context));
        EXPECT_OK(sender.send(0, 5, out));
        if (round % 2)
            std::this_thread::sleep_for(std::chrono::microseconds(round));
        EXPECT_OK(fi_cancel(&receiver.endpoint->fid, &context));
        if (Node::next_in(receiver.received).err == FI_ECANCELED) {
            EXPECT_OK(receiver.receive(0, 5, in));
            EXPECT_EQ(Node::next_in(receiver.received).err, 0);
        }
        ASSERT_EQ(in, out);
        EXPECT_EQ(Node::next_in(sender.sent).err, 0);
    }
    EXPECT_EQ(fi_cancel(&receiver.endpoint->fid, &context), -FI_ENOENT);
}

TEST_P(Sized, DataMovesWhileNobodyCalls)
{
    EXPECT_OK(receiver.receive(0, 5, in));
    EXPECT_OK(sender.send(0, 5, out));
    for (int waited = 0; waited < patience && std::atomic_ref(in.back()) != out.back(); ++waited)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(in.back(), out.back());
    Node::next_in(receiver.received);
}

TEST_P(Sized, AnEndpointClosesWithWorkOutstanding)
{
    const iovec pieces[] = {{in.data(), 1}, {in.data() + 1, size - 1}};
    EXPECT_OK(fi_trecvv(receiver.endpoint, pieces, nullptr, 2, 0, 4, 0, nullptr));
    EXPECT_OK(fi_tsendv(receiver.endpoint, pieces, nullptr, 2, 0, 4, nullptr));
    EXPECT_OK(sender.send(0, 5, out));
    receiver.await_message(5, FI_CLAIM, &context);
    receiver.close_endpoint();
    EXPECT_EQ(Node::next_in(sender.sent).err, size == small ? 0 : FI_ECONNRESET);
    EXPECT_TRUE(Node::is_empty(receiver.received));
    sender.close_endpoint();
}

TEST(Transfers, ADeliveredMessageIsAtThePeer)
{
    const Pair pair;
    for (uint64_t tag = 0; tag < 100; ++tag) {
        Bytes out = pattern(small), in(small);
        EXPECT_OK(pair.sender.send(0, tag, out, FI_INJECT | FI_DELIVERY_COMPLETE));
        out.assign(small, 0);
        EXPECT_EQ(Node::next_in(pair.sender.sent).err, 0);
        ASSERT_EQ(pair.receiver.peek(tag).err, 0);
        EXPECT_OK(pair.receiver.receive(0, tag, in));
        Node::next_in(pair.receiver.received);
        EXPECT_EQ(in, pattern(small));
    }
}

TEST(Transfers, SelectiveQueuesGetFailuresAndWhatWasAskedFor)
{
    const Pair pair({.binding = FI_SELECTIVE_COMPLETION});
    const auto& [sender, receiver] = pair;
    Bytes none;
    int context;
    for (const uint64_t flags : {uint64_t{0}, uint64_t{FI_COMPLETION}}) {
        EXPECT_OK(sender.send(0, flags, none, flags, &context));
        EXPECT_OK(receiver.receive(0, flags, none, flags));
    }
    EXPECT_OK(fi_cntr_wait(receiver.counter, 2, patience));
    EXPECT_EQ(Node::next_in(receiver.received).tag, FI_COMPLETION);
    EXPECT_EQ(Node::next_in(sender.sent).op_context, &context);
    EXPECT_TRUE(Node::is_empty(receiver.received) && Node::is_empty(sender.sent));

    EXPECT_OK(receiver.receive(0, 1, none, 0, &context));
    EXPECT_OK(fi_cancel(&receiver.endpoint->fid, &context));
    EXPECT_EQ(fi_cntr_wait(receiver.counter, 3, patience), -FI_EAVAIL);
    EXPECT_EQ(Node::next_in(receiver.received).err, FI_ECANCELED);

    uint64_t flags = FI_SEND | FI_COMPLETION;
    EXPECT_OK(fi_control(&sender.endpoint->fid, FI_SETOPSFLAG, &flags));
    EXPECT_OK(fi_inject(sender.endpoint, nullptr, 0, 0));
    EXPECT_OK(fi_send(sender.endpoint, nullptr, 0, nullptr, 0, &flags));
    EXPECT_EQ(Node::next_in(sender.sent).op_context, &flags);
}

TEST(Transfers, WithoutDirectedReceivesTheSourceIsIgnored)
{
    const Pair pair({.capabilities = FI_TAGGED});
    Bytes none;
    EXPECT_OK(pair.receiver.receive(99, 0, none));
    EXPECT_OK(pair.sender.send(0, 0, none));
    EXPECT_EQ(Node::next_in(pair.receiver.received).err, 0);
}

TEST(Transfers, ThreadsShareAnEndpointAndItsQueue)
{
    constexpr int threads = 3, rounds = 300;
    const Pair pair({.binding = FI_SELECTIVE_COMPLETION});
    std::vector<uint64_t> words(threads * rounds);
    std::vector<std::thread> workers;
    for (int thread = 0; thread < threads; ++thread)
        workers.emplace_back([&, thread] {
            for (uint64_t i = thread; i < words.size(); i += threads) {
                const iovec piece{&words[i], sizeof i};
                const fi_msg_tagged message{
                    .msg_iov = &piece, .iov_count = 1, .tag = i, .context = &words[i]};
                EXPECT_OK(fi_trecvmsg(pair.receiver.endpoint, &message, FI_COMPLETION));
                EXPECT_OK(fi_tinject(pair.sender.endpoint, &i, sizeof i, 0, i));
                const Completion got = Node::next_in(pair.receiver.received);
                EXPECT_EQ(*static_cast<uint64_t*>(got.op_context), got.tag);
            }
        });
    for (std::thread& worker : workers)
        worker.join();
    EXPECT_EQ(fi_cntr_read(pair.receiver.counter), words.size());
}

// The child's endpoint is stopped, so nothing takes the messages until it goes on.
TEST(Transfers, InjectsToAStoppedPeerDoNotWaitAndOutlastTheirEndpoint)
{
    int names[2];
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, names), 0);
    const pid_t child = fork();
    Node node;
    Name name = Node::name_of(node.endpoint);
    Bytes bytes(4096);
    uint64_t count = 0;
    if (child == 0) {
        bool is_right = write(names[1], &name, sizeof name) > 0 && read(names[1], &count, sizeof count) > 0;
        for (uint64_t i = 0; is_right && i < count; ++i)
            is_right = node.receive(FI_ADDR_UNSPEC, i, bytes) == 0 && Node::next_in(node.received).err == 0 &&
                       bytes.back() == static_cast<char>(i);
        _exit(!is_right);
    }
    int status;
    ASSERT_GT(read(names[0], &name, sizeof name), 0);
    EXPECT_EQ(fi_av_insert(node.addresses, &name, 1, nullptr, 0, nullptr), 1);
    EXPECT_OK(node.send(0, largest_tag, {}, FI_DELIVERY_COMPLETE));
    Node::next_in(node.sent);
    kill(child, SIGSTOP);
    waitpid(child, &status, WUNTRACED);
    ssize_t result;
    while ((result = fi_tinject(node.endpoint, bytes.data(), bytes.size(), 0, count)) == 0)
        bytes.back() = static_cast<char>(++count);
    EXPECT_EQ(result, -FI_EAGAIN);
    EXPECT_GE(count, 4096u);
    kill(child, SIGCONT);
    node.close_endpoint();
    EXPECT_GT(write(names[0], &count, sizeof count), 0);
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    close(names[0]);
    close(names[1]);
}

std::vector<iovec> cut(Bytes& bytes, std::mt19937& random)
{
    std::vector<iovec> pieces;
    for (size_t at = 0; at < bytes.size();) {
        const size_t left = bytes.size() - at, size = random() % 2 ? left : random() % (left + 1);
        pieces.push_back({&bytes[at], size});
        at += size;
    }
    return pieces;
}

// All messages wait before the first receive, so a list says which one each receive must get.
TEST(Transfers, ReceivesMatchAsInAList)
{
    struct Message {
        fi_addr_t sender;
        uint64_t tag, number;
        Bytes bytes;
    };
    constexpr uint64_t last = 8;
    const Node receiver, senders[2];
    for (const Node& sender : senders) {
        sender.meet(receiver.endpoint);
        receiver.meet(sender.endpoint);
    }
    for (unsigned seed = 0; seed < 20; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        std::list<Message> waiting;
        for (uint64_t number = 0; number < 30; ++number) {
            Message& message =
                waiting.emplace_back(Message{random() % 2, random() % last, number,
                                             pattern(random() % (random() % 2 ? 10 : 10'000), number)});
            const auto pieces = cut(message.bytes, random);
            const fi_msg_tagged send{pieces.data(), nullptr, pieces.size(), 0,
                                     message.tag,   0,       nullptr,       number};
            ASSERT_EQ(fi_tsendmsg(senders[message.sender].endpoint, &send, FI_REMOTE_CQ_DATA), 0);
        }
        for (const Node& sender : senders) {
            EXPECT_OK(fi_tinject(sender.endpoint, nullptr, 0, 0, last));
            receiver.await_message(last, FI_DISCARD);
        }
        while (!waiting.empty()) {
            const Message& some = *std::next(waiting.begin(), static_cast<long>(random() % waiting.size()));
            const uint64_t ignore = random() % last;
            Bytes in(random() % 12'000);
            const auto pieces = cut(in, random);
            ASSERT_EQ(fi_trecvv(receiver.endpoint, pieces.data(), nullptr, pieces.size(), some.sender,
                                some.tag, ignore, nullptr),
                      0);
            const Completion got = Node::next_in(receiver.received);
            const auto due = std::ranges::find_if(waiting, [&](const Message& message) {
                return message.sender == some.sender && (message.tag | ignore) == (some.tag | ignore);
            });
            ASSERT_EQ(got.data, due->number);
            EXPECT_EQ(got.err, due->bytes.size() > in.size() ? FI_ETRUNC : 0);
            EXPECT_EQ(got.len + got.olen, due->bytes.size());
            Bytes wanted = due->bytes;
            wanted.resize(in.size());
            EXPECT_EQ(in, wanted);
            waiting.erase(due);
        }
    }
}

} // namespace
} // namespace nagi::fabric
