#include "comm/llc/context/job.h"

#include <filesystem>
#include <mutex>

#include <pmix.h>

namespace nagi::llc {
namespace {

void check_pmix(pmix_status_t status, const char* doing)
{
    if (status != PMIX_SUCCESS)
        fail(ENOTCONN, "cannot {} through PMIx: {}", doing, PMIx_Error_string(status));
}

pmix_info_t flag(const char* name)
{
    pmix_info_t info{};
    const bool set = true;
    PMIx_Info_load(&info, name, &set, PMIX_BOOL);
    return info;
}

struct FreeValue {
    void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};

using Value = std::unique_ptr<pmix_value_t, FreeValue>;

// PMIx counts its users, so this works before, beside and after MPI. The launcher keeps the addresses, once
// for each node, and a rank fetches those that it needs.
class Launcher final : public Directory {
public:
    Launcher()
    {
        static std::atomic<unsigned> jobs = 0;
        key_ = fmt::format("llc.{}.address.{}", wire_version, jobs++);
        check_pmix(PMIx_Init(&self_, nullptr, 0), "reach the launcher");
    }

    Launcher(const Launcher&) = delete;
    ~Launcher() override { PMIx_Finalize(nullptr, 0); }

    int rank() const { return static_cast<int>(self_.rank); }

    int count(const char* name) const
    {
        const Value value = get(PMIX_RANK_WILDCARD, name, nullptr, "learn the size of the job");
        return static_cast<int>(value->data.uint32);
    }

    // A rank without an address takes part too, so that the others do not wait for it.
    void exchange(std::optional<Address> own) const
    {
        if (own) {
            pmix_value_t value{};
            value.type = PMIX_BYTE_OBJECT;
            value.data.bo = {reinterpret_cast<char*>(&*own), sizeof(Address)};
            check_pmix(PMIx_Put(PMIX_GLOBAL, key_.c_str(), &value), "give this rank's address");
        }
        check_pmix(PMIx_Commit(), "give this rank's address");
        const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
        const pmix_proc_t all = process(PMIX_RANK_WILDCARD);
        check_pmix(PMIx_Fence(&all, 1, &collect, 1), "meet the other ranks");
    }

    Address address_of(int number) override
    {
        const pmix_info_t at_once = flag(PMIX_IMMEDIATE);
        const Value value = get(number, key_.c_str(), &at_once, "get its address");
        if (value->type != PMIX_BYTE_OBJECT || value->data.bo.size != sizeof(Address))
            fail(EPROTO, "PMIx has something else in place of its address");
        Bytes bytes(reinterpret_cast<const std::byte*>(value->data.bo.bytes), sizeof(Address));
        return take<Address>(bytes);
    }

    int number_of(const Address& address) const override { return address.rank; }

private:
    pmix_proc_t process(pmix_rank_t rank) const
    {
        pmix_proc_t other = self_;
        other.rank = rank;
        return other;
    }

    Value get(pmix_rank_t rank, const char* name, const pmix_info_t* how, const char* doing) const
    {
        const pmix_proc_t owner = process(rank);
        pmix_value_t* value = nullptr;
        check_pmix(PMIx_Get(&owner, name, how, how ? 1 : 0, &value), doing);
        return Value(value);
    }

    pmix_proc_t self_{};
    std::string key_;
};

// Each rank may then have its own, and be as far from the others as on another node.
bool is_in_container()
{
    namespace fs = std::filesystem;
    return fs::read_symlink("/proc/self/ns/pid") != "pid:[4026531836]" ||
           fs::read_symlink("/proc/self/ns/user") != "user:[4026531837]";
}

// Each of its ranks would otherwise take itself for the whole job.
void refuse_other_launchers()
{
    for (const char* const name : {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"})
        if (const char* const size = std::getenv(name); size && std::atoi(size) > 1)
            fail(ENOTCONN,
                 "this launcher does not offer PMIx: use Open MPI's mpirun or srun --mpi=pmix, or else "
                 "llc_open() and llc_add_peer()");
}

std::unique_ptr<Context> join_alone()
{
    refuse_other_launchers();
    auto context = std::make_unique<Context>(Settings::from_environment(), 0, false);
    auto book = std::make_unique<AddressBook>();
    book->add(context->post.own_address());
    const std::lock_guard guard(context->post.lock);
    context->post.join(std::move(book), 1);
    return context;
}

} // namespace

std::unique_ptr<Context> join_job()
{
    if (!std::getenv("PMIX_NAMESPACE"))
        return join_alone();

    auto owned = std::make_unique<Launcher>();
    const Launcher& launcher = *owned;
    const int size = launcher.count(PMIX_JOB_SIZE);
    std::unique_ptr<Context> context;
    try {
        const bool wants_network = launcher.count(PMIX_LOCAL_SIZE) < size || is_in_container();
        context = std::make_unique<Context>(Settings::from_environment(), launcher.rank(), wants_network);
    } catch (const std::exception&) {
        launcher.exchange(std::nullopt);
        throw;
    }
    Post& post = context->post;
    std::unique_lock guard(post.lock);
    post.join(std::move(owned), size);
    guard.unlock();
    launcher.exchange(post.own_address());
    guard.lock();
    context->liveness.watch_next_rank();
    return context;
}

} // namespace nagi::llc
