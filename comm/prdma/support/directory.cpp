#include "comm/prdma/support/directory.h"

#include <sys/socket.h>

#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unordered_map>
#include <vector>

namespace prdma {
namespace {

constexpr size_t digits_in_word = 16;

struct Directory {
    int own_rank = 0;
    llc_address own{};
    std::string job;                   // Empty unless the address is published
    std::vector<llc_address> gathered; // Zeros for a rank that takes no part
    std::unordered_map<int, int> peers;
};

auto& directory = lasting<Directory>();

// The name service reports to the handler of one of these communicators, which is fatal by default.
class ErrorsReturned {
public:
    ErrorsReturned()
    {
        for (auto& [comm, handler] : saved_) {
            PMPI_Comm_get_errhandler(comm, &handler);
            PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        }
    }
    ErrorsReturned(const ErrorsReturned&) = delete;
    ~ErrorsReturned()
    {
        for (auto& [comm, handler] : saved_) {
            PMPI_Comm_set_errhandler(comm, handler);
            PMPI_Errhandler_free(&handler);
        }
    }

private:
    std::pair<MPI_Comm, MPI_Errhandler> saved_[2] = {{MPI_COMM_WORLD, {}}, {MPI_COMM_SELF, {}}};
};

#ifdef MPICH_VERSION
// MPICH does not pass on the job's name, so this asks the launcher, in the line protocol of PMI 1.
std::string ask_pmi_for_job(int socket)
{
    constexpr std::string_view question = "cmd=get_my_kvsname\n", key = " kvsname=";
    if (send(socket, question.data(), question.size(), MSG_NOSIGNAL) != std::ssize(question))
        return {};
    std::string answer;
    for (char next = 0; next != '\n';) {
        const ssize_t got = recv(socket, &next, 1, 0);
        if (got == 1)
            answer += next;
        else if (got == 0 || errno != EINTR)
            return {};
    }
    const size_t start = answer.find(key);
    answer.erase(0, start == std::string::npos ? start : start + key.size());
    return answer.substr(0, answer.find_first_of(" \n"));
}
#endif

// Several jobs may share one name service.
std::string name_of_job()
{
    if (const char* const name = std::getenv("PMIX_NAMESPACE"))
        return name;
#ifdef MPICH_VERSION
    if (const char* const socket = std::getenv("PMI_FD"))
        return ask_pmi_for_job(std::atoi(socket));
#endif
    return {};
}

// Hydra's names are short.
std::string service_of(int rank)
{
    return "prdma-" + std::to_string(std::hash<std::string>{}(directory.job)) + "-" + std::to_string(rank);
}

std::string as_text(const llc_address& address)
{
    std::string text;
    for (const uint64_t word : address.words) {
        std::array<char, digits_in_word + 1> digits;
        std::snprintf(digits.data(), digits.size(), "%016" PRIx64, word);
        text += digits.data();
    }
    return text;
}

std::optional<llc_address> look_up(int rank)
{
    std::array<char, MPI_MAX_PORT_NAME> text{};
    const ErrorsReturned quietly;
    if (PMPI_Lookup_name(service_of(rank).c_str(), MPI_INFO_NULL, text.data()) != MPI_SUCCESS)
        return {};
    llc_address address{};
    const char* next = text.data();
    for (uint64_t& word : address.words) {
        const char* const end = next + digits_in_word;
        if (std::from_chars(next, end, word, 16).ptr != end)
            return {};
        next = end;
    }
    return address;
}

std::optional<llc_address> address_of(int rank)
{
    if (rank == directory.own_rank)
        return directory.own;
    if (directory.gathered.empty())
        return look_up(rank);
    const llc_address none{}, &address = directory.gathered[rank];
    return std::memcmp(&address, &none, sizeof none) != 0 ? std::optional(address) : std::nullopt;
}

int world_rank(MPI_Comm comm, int rank)
{
    MPI_Group group, world;
    PMPI_Comm_group(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    int translated = 0;
    PMPI_Group_translate_ranks(group, 1, &rank, world, &translated);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return translated;
}

// Returns the size of the job.
int note_own(const llc_address& own)
{
    directory.own = own;
    PMPI_Comm_rank(MPI_COMM_WORLD, &directory.own_rank);
    int size = 0;
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

} // namespace

bool publish_address(const llc_address& own)
{
    if (note_own(own) == 1)
        return true;
    directory.job = name_of_job();
    const ErrorsReturned quietly;
    return !directory.job.empty() && PMPI_Publish_name(service_of(directory.own_rank).c_str(), MPI_INFO_NULL,
                                                       as_text(own).c_str()) == MPI_SUCCESS;
}

void withdraw_address()
{
    if (directory.job.empty())
        return;
    const ErrorsReturned quietly;
    PMPI_Unpublish_name(service_of(directory.own_rank).c_str(), MPI_INFO_NULL,
                        as_text(directory.own).c_str());
}

void gather_addresses(const std::optional<llc_address>& own)
{
    directory.gathered.resize(note_own(own.value_or(llc_address{})));
    PMPI_Allgather(&directory.own, sizeof(llc_address), MPI_BYTE, directory.gathered.data(),
                   sizeof(llc_address), MPI_BYTE, MPI_COMM_WORLD);
}

std::optional<int> find_peer(MPI_Comm comm, int rank)
{
    const int in_world = world_rank(comm, rank);
    if (const auto known = directory.peers.find(in_world); known != directory.peers.end())
        return known->second;
    const std::optional<llc_address> address = address_of(in_world);
    const int peer = address ? llc_add_peer(llc, &*address) : -1;
    if (peer < 0)
        return {};
    return directory.peers[in_world] = peer;
}

} // namespace prdma
