// Plain MPI, whose errors are fatal by default. It knows nothing of LLC, the provider or --prdma.
#include "test/bench/programs/comm/library.h"

#include <mpi.h>

namespace bench {
namespace {

class MpiPattern final : public Pattern {
public:
    MpiPattern(std::span<const Transfer> receives, std::span<const Transfer> sends)
    {
        for (const auto& [peer, tag, words] : receives)
            MPI_Recv_init(words.data(), words.size(), MPI_UINT64_T, peer, tag, MPI_COMM_WORLD,
                          &requests_.emplace_back());
        for (const auto& [peer, tag, words] : sends)
            MPI_Send_init(words.data(), words.size(), MPI_UINT64_T, peer, tag, MPI_COMM_WORLD,
                          &requests_.emplace_back());
    }

    ~MpiPattern() override
    {
        for (MPI_Request& request : requests_)
            MPI_Request_free(&request);
    }

    void start() override { MPI_Startall(requests_.size(), requests_.data()); }

    bool test() override
    {
        int has_ended = 0;
        MPI_Testall(requests_.size(), requests_.data(), &has_ended, no_statuses_);
        return has_ended;
    }

private:
    std::vector<MPI_Request> requests_;
    MPI_Status* no_statuses_ = MPI_STATUSES_IGNORE; // Given MPICH's constant, GCC sees an array too short.
};

class Mpi final : public Library {
public:
    explicit Mpi(Meeting& meeting)
    {
        MPI_Init(nullptr, nullptr);
        int rank = 0;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        meeting.join_as(rank);
    }

    ~Mpi() override { MPI_Finalize(); }

    void send(unsigned peer, Words words) override
    {
        MPI_Send(words.data(), words.size(), MPI_UINT64_T, peer, 0, MPI_COMM_WORLD);
    }

    void receive(unsigned peer, Words words) override
    {
        MPI_Recv(words.data(), words.size(), MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }

    std::unique_ptr<Pattern> declare(std::span<const Transfer> receives,
                                     std::span<const Transfer> sends) override
    {
        return std::make_unique<MpiPattern>(receives, sends);
    }
};

} // namespace

std::unique_ptr<Library> Library::open(Meeting& meeting) { return std::make_unique<Mpi>(meeting); }

} // namespace bench
