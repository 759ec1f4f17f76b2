// usage: mixed FIRST_SEED SEEDS ROUNDS FILE
//
// Runs random programs that mix persistent requests with all other kinds, and writes what each receive got
// to FILE.RANK. All ranks draw the same sequence of steps, and each does its own. A step blocks only on
// earlier ones, so no program hangs, and MPI's rules leave each receive only one message that it can get.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "test/prdma/harness.h"

namespace {

using harness::rank;
using harness::ranks;

constexpr int surely_buffered = 16;

std::mt19937 dice;
FILE* transcript;

int below(size_t limit) { return dice() % limit; }
bool one_in(int chances) { return below(chances) == 0; }
template <class T> T one_of(std::initializer_list<T> choices)
{
    return choices.begin()[below(choices.size())];
}

enum class Layout { Plain, Strided, Backwards };

struct Buffer {
    Buffer(int length, Layout layout) : data(2 * length + 1), count(layout == Layout::Plain ? length : 1)
    {
        if (layout == Layout::Plain)
            return;
        std::vector<int> places(length + 1);
        for (int index = 0; index < length; index++)
            places[index] = layout == Layout::Strided ? 2 * index : length - 1 - index;
        MPI_Type_create_indexed_block(length, 1, places.data(), MPI_INT, &type);
        MPI_Type_commit(&type);
    }
    Buffer(const Buffer&) = delete;
    ~Buffer()
    {
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
        if (type != MPI_INT)
            MPI_Type_free(&type);
    }

    std::vector<int> data;
    int count;
    MPI_Datatype type = MPI_INT;
    MPI_Request request = MPI_REQUEST_NULL;
};

struct Channel {
    MPI_Comm comm;
    int from, to; // In MPI_COMM_WORLD
    bool is_reversed;
    bool has_one_source;

    int rank_of(int in_world) const { return is_reversed ? ranks - 1 - in_world : in_world; }
};

// A persistent send and a persistent receive. Those with one channel and tag have the same room.
struct Pair {
    const Channel* channel;
    int tag, length, room;
    Layout layouts[2];
    std::shared_ptr<Buffer> ends[2] = {};
};

enum Side { Sender, Receiver };

enum class Way {
    Usual, // The pair's request
    Fresh, // A new persistent request
    Immediate,
    Blocking,
    Synchronous,
    PersistentSynchronous,
    PersistentBuffered,
    Probed,
    Claimed,
    ClaimedImmediate,
};

struct End {
    Pair* pair = nullptr;
    Way way = Way::Usual;
    bool is_posted = false, is_done = false;
    std::shared_ptr<Buffer> buffer = nullptr;
};

struct Message {
    int id;
    End ends[2];
    bool any_source = false, any_tag = false;
    MPI_Status status{};

    const Channel& channel() const { return *ends[Sender].pair->channel; }
    int tag() const { return ends[Sender].pair->tag; }
    int owner(Side side) const { return side == Sender ? channel().from : channel().to; }
    bool may_block(Side side) const
    {
        const End& end = ends[side];
        const bool is_synchronous = end.way == Way::Synchronous || end.way == Way::PersistentSynchronous;
        return ends[1 - side].is_posted ||
               (side == Sender && !is_synchronous && end.pair->length <= surely_buffered);
    }
};

struct Step {
    Message* message;
    Side side;

    End& end() const { return message->ends[side]; }
};

bool blocks(Way way) { return way == Way::Blocking || way >= Way::Probed; }

class Program {
public:
    Program();
    ~Program();
    void run_round();

private:
    void plan(const Channel& channel, bool is_calm);
    void take_random_step();
    void post(Step step);
    void send(Message& message, Buffer& buffer);
    void receive(Message& message, Buffer& buffer);
    void start_batch();
    void complete(int who, bool only_some);
    void cancel_a_receive();
    void write_transcript();

    MPI_Comm ring_, reversed_;
    std::list<Channel> channels_;
    std::list<Pair> pairs_;
    std::list<Message> messages_;
    std::vector<std::list<Step>> queues_; // Each must be posted in its order
    std::vector<MPI_Request*> batch_;
    int last_id_ = 0;
};

Program::Program()
{
    MPI_Comm_dup(MPI_COMM_WORLD, &ring_);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed_);
    for (int from = 0; from < ranks; from++) {
        channels_.push_back({ring_, from, (from + 1) % ranks, false, true});
        for (int to = 0; to < ranks; to++)
            if (one_in(3))
                channels_.push_back(one_in(2) ? Channel{MPI_COMM_WORLD, from, to, false, false}
                                              : Channel{reversed_, from, to, true, false});
    }
    const auto layout = [] {
        return one_of({Layout::Plain, Layout::Plain, Layout::Strided, Layout::Backwards});
    };
    for (const Channel& channel : channels_)
        for (int tags = 1 + below(3); tags > 0; tags--) {
            const int room = one_of({1, surely_buffered, surely_buffered, 700, 5000});
            // No other rank has this tag, so MPI_ANY_SOURCE has no choice.
            for (int twins = one_of({1, 1, 2, 3}); twins > 0; twins--)
                pairs_.push_back({&channel,
                                  10 * channel.from + tags,
                                  one_in(3) ? below(room) : room,
                                  room,
                                  {layout(), layout()}});
        }
}

Program::~Program()
{
    MPI_Comm_free(&ring_);
    pairs_.clear();
    MPI_Comm_free(&reversed_);
    MPI_Barrier(MPI_COMM_WORLD);
}

void Program::plan(const Channel& channel, bool is_calm)
{
    const auto strays = [&] { return !is_calm && one_in(5); };
    std::vector<Pair*> senders;
    for (Pair& pair : pairs_)
        if (pair.channel == &channel && (is_calm || !one_in(8)))
            senders.push_back(&pair);
    std::vector<Pair*> receivers = senders;
    for (auto* order : {&senders, &receivers})
        if (!is_calm && one_in(2))
            std::ranges::shuffle(*order, dice);

    // One with a tag that no lane has may come anywhere.
    if (!is_calm && one_in(2)) {
        Pair* const extra =
            &pairs_.emplace_back(Pair{&channel, 10 * channel.from + 9, one_of({3, 5000}), 5000, {}});
        for (auto* order : {&senders, &receivers})
            order->insert(order->begin() + below(order->size() + 1), extra);
    }
    const auto is_extra = [](const Pair* pair) { return pair->tag % 10 == 9; };

    std::list<Step> sends, receives;
    for (Pair* const pair : senders) {
        Message& message = messages_.emplace_back(Message{++last_id_, {{pair}, {}}});
        if (strays() || is_extra(pair))
            message.ends[Sender].way = one_of({Way::Fresh, Way::Immediate, Way::Blocking, Way::Synchronous,
                                               Way::PersistentSynchronous, Way::PersistentBuffered});
        sends.push_back({&message, Sender});
    }
    std::list<Step> unmatched = sends;
    for (Pair* const pair : receivers) {
        const auto first =
            std::ranges::find(unmatched, pair->tag, [](Step step) { return step.message->tag(); });
        Message& message = *first->message;
        message.ends[Receiver].pair = pair;
        if (const bool is_oldest = first == unmatched.begin(); strays() || is_extra(pair)) {
            message.ends[Receiver].way = one_of({Way::Fresh, Way::Immediate, Way::Blocking, Way::Probed,
                                                 Way::Claimed, Way::ClaimedImmediate});
            message.any_tag = is_oldest && !one_in(3);
            message.any_source = (!message.any_tag || channel.has_one_source) && one_in(3);
        }
        unmatched.erase(first);
        receives.push_back({&message, Receiver});
    }
    queues_.push_back(receives);
    queues_.push_back(sends);
}

void Program::start_batch()
{
    std::vector<MPI_Request> requests;
    for (const MPI_Request* const request : batch_)
        requests.push_back(*request);
    if (!requests.empty())
        MPI_Startall(requests.size(), requests.data());
    for (size_t index = 0; index < requests.size(); index++)
        *batch_[index] = requests[index];
    batch_.clear();
}

void Program::send(Message& message, Buffer& buffer)
{
    for (size_t index = 0; index < buffer.data.size(); index++)
        buffer.data[index] = message.id * 10007 + index;
    const Channel& channel = message.channel();
    const auto call = [&](auto function, auto... last) {
        function(buffer.data.data(), buffer.count, buffer.type, channel.rank_of(channel.to), message.tag(),
                 channel.comm, last...);
    };
    const Way way = message.ends[Sender].way;
    if (way == Way::Blocking)
        return call(MPI_Send);
    if (way == Way::Immediate || way == Way::Synchronous)
        return call(way == Way::Immediate ? MPI_Isend : MPI_Issend, &buffer.request);
    if (buffer.request == MPI_REQUEST_NULL)
        call(way == Way::PersistentSynchronous ? MPI_Ssend_init
             : way == Way::PersistentBuffered  ? MPI_Bsend_init
                                               : MPI_Send_init,
             &buffer.request);
    batch_.push_back(&buffer.request);
}

void Program::receive(Message& message, Buffer& buffer)
{
    std::ranges::fill(buffer.data, -1);
    const Channel& channel = message.channel();
    int source = message.any_source ? MPI_ANY_SOURCE : channel.rank_of(channel.from);
    int tag = message.any_tag ? MPI_ANY_TAG : message.tag();
    const auto call = [&](auto function, auto... rest) {
        function(buffer.data.data(), buffer.count, buffer.type, rest...);
    };
    MPI_Message claimed;
    switch (message.ends[Receiver].way) {
    case Way::Immediate:
        return call(MPI_Irecv, source, tag, channel.comm, &buffer.request);
    case Way::Probed:
        MPI_Probe(source, tag, channel.comm, &message.status);
        source = message.status.MPI_SOURCE;
        tag = message.status.MPI_TAG;
        return call(MPI_Recv, source, tag, channel.comm, MPI_STATUS_IGNORE);
    case Way::Blocking:
        return call(MPI_Recv, source, tag, channel.comm, &message.status);
    case Way::Claimed:
        MPI_Mprobe(source, tag, channel.comm, &claimed, MPI_STATUS_IGNORE);
        return call(MPI_Mrecv, &claimed, &message.status);
    case Way::ClaimedImmediate:
        for (int found = 0; !found;)
            MPI_Improbe(source, tag, channel.comm, &found, &claimed, MPI_STATUS_IGNORE);
        return call(MPI_Imrecv, &claimed, &buffer.request);
    default:
        if (buffer.request == MPI_REQUEST_NULL)
            call(MPI_Recv_init, source, tag, channel.comm, &buffer.request);
        batch_.push_back(&buffer.request);
    }
}

void Program::post(Step step)
{
    End& end = step.end();
    if (blocks(end.way) && !step.message->may_block(step.side))
        end.way = Way::Immediate;
    end.is_posted = true;
    end.is_done = blocks(end.way) && end.way != Way::ClaimedImmediate;
    if (step.message->owner(step.side) != rank)
        return;

    Pair& pair = *end.pair;
    end.buffer = end.way == Way::Usual ? pair.ends[step.side] : nullptr;
    if (!end.buffer)
        end.buffer =
            std::make_shared<Buffer>(step.side == Sender ? pair.length : pair.room, pair.layouts[step.side]);
    if (end.way == Way::Usual)
        pair.ends[step.side] = end.buffer;
    else
        start_batch();
    step.side == Sender ? send(*step.message, *end.buffer) : receive(*step.message, *end.buffer);
}

// Leaves each request's status in its place.
void wait_in_form(int form, std::vector<MPI_Request>& requests, std::vector<MPI_Status>& statuses)
{
    const int count = requests.size();
    std::vector<int> indices(count);
    std::vector<MPI_Status> found(count);
    for (int left = count, flag = 0, done = 0; left > 0; left -= done) {
        indices[0] = left - 1;
        switch (form) {
        case 0:
            return void(MPI_Waitall(count, requests.data(), statuses.data()));
        case 1:
            while (!flag)
                MPI_Testall(count, requests.data(), &flag, statuses.data());
            return;
        case 2:
            MPI_Waitsome(count, requests.data(), &done, indices.data(), found.data());
            break;
        case 3:
            MPI_Testsome(count, requests.data(), &done, indices.data(), found.data());
            break;
        case 4:
            done = MPI_Waitany(count, requests.data(), indices.data(), found.data()) == MPI_SUCCESS;
            break;
        case 5:
            MPI_Testany(count, requests.data(), indices.data(), &done, found.data());
            break;
        case 6:
            done = MPI_Wait(&requests[left - 1], found.data()) == MPI_SUCCESS;
            break;
        default:
            MPI_Test(&requests[left - 1], &done, found.data());
        }
        for (int place = 0; place < done; place++)
            statuses.at(indices[place]) = found[place];
    }
}

void Program::complete(int who, bool only_some)
{
    std::vector<Step> steps;
    for (Message& message : messages_)
        for (const Side side : {Sender, Receiver})
            if (End& end = message.ends[side]; message.owner(side) == who && end.is_posted && !end.is_done &&
                                               message.may_block(side) && (!only_some || one_in(2))) {
                end.is_done = true;
                steps.push_back({&message, side});
            }
    const int form = below(8);
    if (who != rank)
        return;
    start_batch();
    std::vector<MPI_Request> requests;
    for (const Step step : steps)
        requests.push_back(step.end().buffer->request);
    std::vector<MPI_Status> statuses(steps.size());
    wait_in_form(form, requests, statuses);
    for (size_t index = 0; const Step step : steps) {
        Buffer& buffer = *step.end().buffer;
        buffer.request = requests[index];
        if (step.side == Receiver)
            step.message->status = statuses[index];
        else
            std::ranges::fill(buffer.data, -2);
        index++;
    }
}

void Program::take_random_step()
{
    const int kind = below(100), who = below(ranks), delay = below(300);
    if (kind < 80) {
        auto& queue = queues_[below(queues_.size())];
        for (int run = 1 + below(3); run > 0 && !queue.empty(); run--, queue.pop_front())
            post(queue.front());
    } else if (kind < 92) {
        complete(who, true);
    } else if (start_batch(); kind < 96) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (who == rank) {
        usleep(delay);
    }
}

// The barrier keeps the next round's message away.
void Program::cancel_a_receive()
{
    const Pair& pair = *std::next(pairs_.begin(), below(pairs_.size()));
    const bool is_persistent = one_in(2);
    if (const auto& buffer = pair.ends[Receiver]) {
        MPI_Request request = buffer->request;
        if (is_persistent)
            MPI_Start(&request);
        else
            MPI_Irecv(nullptr, 0, MPI_INT, pair.channel->rank_of(pair.channel->from), pair.tag,
                      pair.channel->comm, &request);
        MPI_Cancel(&request);
        MPI_Status status;
        MPI_Wait(&request, &status);
        int is_cancelled = 0;
        MPI_Test_cancelled(&status, &is_cancelled);
        std::fprintf(transcript, "cancelled %d\n", is_cancelled);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

void Program::write_transcript()
{
    for (const Message& message : messages_) {
        if (message.owner(Receiver) != rank)
            continue;
        unsigned sum = 0;
        for (const int value : message.ends[Receiver].buffer->data)
            sum = sum * 31 + value;
        int count = 0;
        MPI_Get_count(&message.status, MPI_INT, &count);
        std::fprintf(transcript, "message %d: source %d, tag %d, count %d, sum %x\n", message.id,
                     message.status.MPI_SOURCE, message.status.MPI_TAG, count, sum);
    }
}

void Program::run_round()
{
    const size_t lasting_pairs = pairs_.size();
    const bool is_in_order = one_in(2);
    for (const Channel& channel : channels_)
        plan(channel, is_in_order || one_in(2));
    while (!is_in_order && !std::ranges::all_of(queues_, &std::list<Step>::empty))
        take_random_step();
    for (const auto& queue : queues_)
        for (const Step step : queue)
            post(step);
    for (int who = 0; who < ranks; who++)
        complete(who, false);
    write_transcript();

    queues_.clear();
    messages_.clear();
    pairs_.erase(std::next(pairs_.begin(), lasting_pairs), pairs_.end());
    if (one_in(20))
        cancel_a_receive();
    if (one_in(10))
        std::next(pairs_.begin(), below(pairs_.size()))->ends[below(2)].reset();
}

} // namespace

int main(int count, char** words)
{
    if (count != 5)
        return 2;
    harness::start();
    std::vector<char> attached(16 << 20);
    MPI_Buffer_attach(attached.data(), attached.size());
    transcript = std::fopen((words[4] + ("." + std::to_string(rank))).c_str(), "w");
    for (int seed = std::stoi(words[1]), left = std::stoi(words[2]); left > 0; seed++, left--) {
        std::fprintf(transcript, "seed %d\n", seed);
        std::fflush(transcript);
        dice.seed(seed);
        Program program;
        for (int round = std::stoi(words[3]); round > 0; round--)
            program.run_round();
    }
    MPI_Finalize();
    return std::fclose(transcript);
}
