// The forms of MPI_Wait and MPI_Test. MPI gets the program's whole array, in which ours look inactive.
#include <algorithm>

#include "comm/prdma/calls/hook.h"
#include "comm/prdma/calls/requests.h"
#include "comm/prdma/lanes/slot.h"

namespace prdma {
namespace {

using State = Request::State;

[[gnu::noinline]] bool has_fetched(Request& request)
{
    if (request.held->is_fetched())
        request.end_fetching();
    return request.state == State::Ended;
}

bool has_ended(Request& request)
{
    if (request.state == State::InLane) [[likely]]
        return request.slot->has_ended();
    return request.state == State::Ended || has_fetched(request);
}

// For a request that the program is held up by.
bool has_ended_or_let_go(Request& request)
{
    return has_ended(request) || (request.kind == Request::Kind::Send && request.slot->let_go_if_overdue());
}

MPI_Status* status_at(MPI_Status* statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + index;
}

struct Entry {
    int index;
    Request* request;
};

// The requests of one array that MPI cannot complete alone.
class Watched {
public:
    [[gnu::flatten]] Watched(int count, MPI_Request* handles)
        : count_(count), handles_(handles), ours_(std::move(spare))
    {
        for (int index = 0; index < count; index++) {
            Request* const request = request_of(handles[index]);
            if (request && request->is_ours()) {
                ours_.push_back({index, request});
                continue;
            }
            has_others_ |= handles[index] != MPI_REQUEST_NULL;
            if (request && request->state == State::Wild)
                wild_.push_back({index, request});
        }
    }
    Watched(const Watched&) = delete;
    ~Watched()
    {
        ours_.clear();
        spare = std::move(ours_);
    }

    int all(int* flag, MPI_Status* statuses);
    int any(int* index, int* flag, MPI_Status* status, bool is_single);
    int some(int* done, int* indices, MPI_Status* statuses, bool blocks);

private:
    // A callback may come back here from within MPI, so each call takes this room while it needs it.
    static inline auto& spare = lasting<std::vector<Entry>>();

    bool have_all_ended();
    int test_others(MPI_Status* statuses);
    int ask_mpi_for_any(int* index, int* flag, MPI_Status* status, bool is_single);
    MPI_Status* with_room(MPI_Status* statuses);
    void resolve(int index, const MPI_Status* status);
    void lose_wildcards();
    void report(const Entry& entry, MPI_Status* status);
    void report_unusual(const Entry& entry, MPI_Status* status);
    int conclude(int error, MPI_Status* statuses, int count);

    const int count_;
    MPI_Request* const handles_;
    std::vector<Entry> ours_, wild_;
    bool has_others_ = false;
    std::vector<MPI_Status> statuses_;

    struct Failure {
        MPI_Status* status;
        std::shared_ptr<Communicator> comm;
        int error;
    };
    std::vector<Failure> failures_;
};

// A send is let go only when no receive holds the call up.
[[gnu::flatten, gnu::noinline]] bool Watched::have_all_ended()
{
    bool has_sends_left = false;
    for (const auto& [index, request] : ours_) {
        if (has_ended(*request))
            continue;
        if (request->kind == Request::Kind::Receive)
            return false;
        has_sends_left = true;
    }
    const auto is_left = [](const Entry& entry) { return !has_ended_or_let_go(*entry.request); };
    return !has_sends_left || std::ranges::count_if(ours_, is_left) == 0;
}

MPI_Status* Watched::with_room(MPI_Status* statuses)
{
    if (wild_.empty() || statuses != MPI_STATUSES_IGNORE)
        return statuses;
    statuses_.resize(count_);
    return statuses_.data();
}

void Watched::resolve(int index, const MPI_Status* status)
{
    const auto found = std::ranges::find(wild_, index, &Entry::index);
    if (found != wild_.end())
        end_wildcard(*found->request, status);
}

// After an error, the two MPIs differ in what they have completed and freed.
void Watched::lose_wildcards()
{
    for (const Entry& entry : wild_)
        end_wildcard(*entry.request, nullptr);
}

void Watched::report(const Entry& entry, MPI_Status* status)
{
    Request& request = *entry.request;
    if (status != MPI_STATUS_IGNORE)
        request.outcome.describe(status);
    request.unwatch();
    if (request.outcome.error != MPI_SUCCESS || !request.persistent) [[unlikely]]
        report_unusual(entry, status);
}

[[gnu::noinline]] void Watched::report_unusual(const Entry& entry, MPI_Status* status)
{
    const Request& request = *entry.request;
    if (request.outcome.error != MPI_SUCCESS)
        failures_.push_back({status, request.comm, request.outcome.error});
    if (!request.persistent) {
        forget_request(request.handle);
        real<PMPI_Request_free>(&handles_[entry.index]);
    }
}

// For a call with many statuses. `error` is MPI's, which has filled in all MPI_ERROR if it failed.
int Watched::conclude(int error, MPI_Status* statuses, int count)
{
    if (failures_.empty())
        return error;
    if (statuses != MPI_STATUSES_IGNORE) {
        for (int index = 0; index < count && error == MPI_SUCCESS; index++)
            statuses[index].MPI_ERROR = MPI_SUCCESS;
        for (const Failure& failure : failures_)
            failure.status->MPI_ERROR = failure.error;
    }
    if (error == MPI_SUCCESS)
        failures_.front().comm->raise(failures_.front().error);
    return MPI_ERR_IN_STATUS;
}

// Some of MPI's requests move only when they are tested, as MPICH's for collective I/O do. A receive that
// nothing matches takes the place of one of ours, so that MPI completes none unless one has failed.
[[gnu::noinline]] int Watched::test_others(MPI_Status* statuses)
{
    MPI_Request& place = handles_[ours_.front().index];
    real<PMPI_Irecv>(nullptr, 0, MPI_BYTE, 0, token_tag, private_comm, &place);
    int have_ended = 0;
    const int error = real<PMPI_Testall>(count_, handles_, &have_ended, statuses);
    real<PMPI_Send>(nullptr, 0, MPI_BYTE, 0, token_tag, private_comm);
    real<PMPI_Wait>(&place, MPI_STATUS_IGNORE);
    place = ours_.front().request->handle;
    if (error == MPI_SUCCESS)
        return error;
    lose_wildcards();
    if (statuses != MPI_STATUSES_IGNORE)
        for (const Entry& entry : ours_)
            statuses[entry.index].MPI_ERROR = MPI_ERR_PENDING;
    return error;
}

// In each of these a null `flag` means the blocking form.
[[gnu::flatten]] int Watched::all(int* flag, MPI_Status* statuses)
{
    constexpr unsigned looks_for_each_test = 256;
    static unsigned looks = 0;
    if (flag)
        *flag = 0;
    for (Spinner spinner; !have_all_ended(); spinner.pause()) {
        if (has_others_ && ++looks % looks_for_each_test == 0)
            if (const int error = test_others(statuses); error != MPI_SUCCESS)
                return error;
        if (!flag)
            continue;
        drive_llc();
        if (have_all_ended())
            break;
        drive_mpi();
        return MPI_SUCCESS;
    }

    int error = MPI_SUCCESS;
    statuses = with_room(statuses);
    if (has_others_ || (statuses != MPI_STATUSES_IGNORE && std::ssize(ours_) < count_))
        error = flag ? real<PMPI_Testall>(count_, handles_, flag, statuses)
                     : real<PMPI_Waitall>(count_, handles_, statuses);
    else if (flag)
        *flag = 1;
    if (error != MPI_SUCCESS)
        lose_wildcards();
    else if (flag && !*flag)
        return error;
    else
        for (const auto& [index, request] : wild_)
            end_wildcard(*request, &statuses[index]);

    for (const Entry& entry : ours_) {
        if (error != MPI_SUCCESS && statuses != MPI_STATUSES_IGNORE)
            statuses[entry.index].MPI_ERROR = MPI_SUCCESS;
        report(entry, status_at(statuses, entry.index));
    }
    return conclude(error, statuses, count_);
}

int Watched::ask_mpi_for_any(int* index, int* flag, MPI_Status* status, bool is_single)
{
    status = with_room(status);
    int error = MPI_SUCCESS;
    if (is_single)
        error = flag ? real<PMPI_Test>(handles_, flag, status) : real<PMPI_Wait>(handles_, status);
    else
        error = flag ? real<PMPI_Testany>(count_, handles_, index, flag, status)
                     : real<PMPI_Waitany>(count_, handles_, index, status);
    if (error != MPI_SUCCESS)
        lose_wildcards();
    else if (!flag || *flag)
        resolve(is_single ? 0 : *index, status);
    return error;
}

int Watched::any(int* index, int* flag, MPI_Status* status, bool is_single)
{
    if (ours_.empty())
        return ask_mpi_for_any(index, flag, status, is_single);
    if (flag)
        drive_llc();
    for (Spinner spinner;; spinner.pause()) {
        auto ended =
            std::ranges::find_if(ours_, [](const Entry& entry) { return has_ended(*entry.request); });
        if (ended == ours_.end() && has_others_) {
            int found = 0;
            const int error = ask_mpi_for_any(index, &found, status, false);
            if (error != MPI_SUCCESS || (found && *index != MPI_UNDEFINED)) {
                if (flag)
                    *flag = found;
                return error;
            }
        }
        if (ended == ours_.end())
            ended = std::ranges::find_if(
                ours_, [](const Entry& entry) { return has_ended_or_let_go(*entry.request); });
        if (flag)
            *flag = ended != ours_.end();
        if (ended != ours_.end()) {
            *index = ended->index;
            report(*ended, status);
            return failures_.empty() ? MPI_SUCCESS : failures_.front().comm->raise(failures_.front().error);
        }
        if (flag) {
            drive_mpi();
            *index = MPI_UNDEFINED;
            return MPI_SUCCESS;
        }
    }
}

int Watched::some(int* done, int* indices, MPI_Status* statuses, bool blocks)
{
    statuses = with_room(statuses);
    if (!blocks && !ours_.empty())
        drive_llc();
    for (Spinner spinner;; spinner.pause()) {
        int error = MPI_SUCCESS;
        *done = MPI_UNDEFINED;
        if (has_others_)
            error =
                (blocks && ours_.empty() ? real<PMPI_Waitsome> : real<PMPI_Testsome>)(count_, handles_, done,
                                                                                      indices, statuses);
        if (error != MPI_SUCCESS) {
            lose_wildcards();
            return error;
        }
        for (int place = 0; *done != MPI_UNDEFINED && place < *done; place++)
            resolve(indices[place], status_at(statuses, place));
        if (ours_.empty())
            return error;

        *done = *done == MPI_UNDEFINED ? 0 : *done;
        for (const Entry& entry : ours_)
            if (has_ended_or_let_go(*entry.request)) {
                indices[*done] = entry.index;
                report(entry, status_at(statuses, (*done)++));
            }
        if (*done == 0 && !blocks)
            drive_mpi();
        if (*done != 0 || !blocks)
            return conclude(error, statuses, *done);
    }
}

// MPI also gets the calls whose arguments it must refuse.
bool is_for_mpi(int count, const auto*... pointers)
{
    return Request::watched == 0 || count <= 0 || (!pointers || ...);
}

int wait_one(MPI_Request* handle, MPI_Status* status)
{
    int index = 0;
    return is_for_mpi(1, handle) ? real<PMPI_Wait>(handle, status)
                                 : Watched(1, handle).any(&index, nullptr, status, true);
}

int test_one(MPI_Request* handle, int* flag, MPI_Status* status)
{
    int index = 0;
    return is_for_mpi(1, handle, flag) ? real<PMPI_Test>(handle, flag, status)
                                       : Watched(1, handle).any(&index, flag, status, true);
}

int wait_any(int count, MPI_Request* handles, int* index, MPI_Status* status)
{
    return is_for_mpi(count, handles, index) ? real<PMPI_Waitany>(count, handles, index, status)
                                             : Watched(count, handles).any(index, nullptr, status, false);
}

int test_any(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status)
{
    return is_for_mpi(count, handles, index, flag) ? real<PMPI_Testany>(count, handles, index, flag, status)
                                                   : Watched(count, handles).any(index, flag, status, false);
}

int wait_all(int count, MPI_Request* handles, MPI_Status* statuses)
{
    return is_for_mpi(count, handles) ? real<PMPI_Waitall>(count, handles, statuses)
                                      : Watched(count, handles).all(nullptr, statuses);
}

int test_all(int count, MPI_Request* handles, int* flag, MPI_Status* statuses)
{
    return is_for_mpi(count, handles, flag) ? real<PMPI_Testall>(count, handles, flag, statuses)
                                            : Watched(count, handles).all(flag, statuses);
}

int wait_some(int count, MPI_Request* handles, int* done, int* indices, MPI_Status* statuses)
{
    return is_for_mpi(count, handles, done, indices)
               ? real<PMPI_Waitsome>(count, handles, done, indices, statuses)
               : Watched(count, handles).some(done, indices, statuses, true);
}

int test_some(int count, MPI_Request* handles, int* done, int* indices, MPI_Status* statuses)
{
    return is_for_mpi(count, handles, done, indices)
               ? real<PMPI_Testsome>(count, handles, done, indices, statuses)
               : Watched(count, handles).some(done, indices, statuses, false);
}

int get_status(MPI_Request handle, int* flag, MPI_Status* status)
{
    Request* const request = is_for_mpi(1, flag) ? nullptr : request_of(handle);
    if (!request || !request->is_ours())
        return real<PMPI_Request_get_status>(handle, flag, status);
    drive_llc();
    *flag = has_ended_or_let_go(*request);
    if (*flag)
        request->outcome.describe(status);
    else
        drive_mpi();
    return MPI_SUCCESS;
}

} // namespace

void hook_completion()
{
    HOOK(Wait, wait_one);
    HOOK(Test, test_one);
    HOOK(Waitany, wait_any);
    HOOK(Testany, test_any);
    HOOK(Waitall, wait_all);
    HOOK(Testall, test_all);
    HOOK(Waitsome, wait_some);
    HOOK(Testsome, test_some);
    HOOK(Request_get_status, get_status);
}

} // namespace prdma
