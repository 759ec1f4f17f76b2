#include "comm/llc/local/inbox.h"

#include <fstream>

#include <sys/stat.h>

#include <xpmem.h>

namespace nagi::llc {
namespace {

uint64_t node_identity()
{
    std::string boot;
    struct stat pids {
    }, users{};
    check(std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot) &&
              stat("/proc/self/ns/pid", &pids) == 0 && stat("/proc/self/ns/user", &users) == 0,
          "tell from /proc which node this is");
    return std::hash<std::string>{}(fmt::format("{} {} {}", boot, pids.st_ino, users.st_ino));
}

int make_file(Address& own)
{
    own.node = node_identity();
    own.id = random_word();
    return memfd_create(lobby_name(own.id).c_str(), MFD_CLOEXEC);
}

} // namespace

Inbox::Inbox(Address& own, CopyMethod method) : file_(make_file(own), "make a file in memory")
{
    own.pid = getpid();
    own.lobby_file = file_;
    check(ftruncate(file_, static_cast<off_t>(Lobby::ring_offset(0))) == 0, "size a file in memory");
    lobby_ = map_object<Lobby>(MAP_SHARED, file_);
    lobby_->version = wire_version;
    lobby_->own_address = address_of(lobby_.get());
    lobby_->segment = method == CopyMethod::Xpmem
                          ? xpmem_make(nullptr, XPMEM_MAXADDR_SIZE, XPMEM_PERMIT_MODE, pointer_to(0600))
                          : -1;
    lobby_->cpu = sched_getcpu();
    lobby_->seats[0].visitor = own;
    lobby_->seats_taken = 1;

    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    check_code(pthread_mutex_init(&lobby_->presence, &kind), "make a robust mutex");
    enlist();
}

Inbox::~Inbox()
{
    delist();
    if (lobby_->segment >= 0)
        xpmem_remove(lobby_->segment);
}

void Inbox::end_presence()
{
    shut();
    pthread_mutex_unlock(&lobby_->presence);
}

std::span<Seat> Inbox::seats() const
{
    return {lobby_->seats, std::min<size_t>(lobby_->seats_taken, Lobby::max_seats)};
}

void Inbox::for_new_rings(const std::function<void(const Address&, size_t)>& admit)
{
    const uint32_t rings_made = lobby_->rings_made;
    const std::span<Seat> taken = seats();
    admitted_.resize(taken.size());
    for (size_t seat = 0; seat < taken.size(); ++seat)
        if (!admitted_[seat] && taken[seat].has_ring) {
            admit(taken[seat].visitor, seat);
            admitted_[seat] = true;
        }
    rings_seen_ = rings_made;
}

RingReader Inbox::reader_of(size_t seat) const
{
    return RingReader(map_object<Ring>(MAP_SHARED | MAP_POPULATE, file_, Lobby::ring_offset(seat)));
}

void Inbox::turn_away(const Address& visitor)
{
    for (Seat& seat : seats())
        if (seat.visitor.id == visitor.id)
            seat.is_turned_away = 1;
}

void Inbox::shut(bool awaits_stopped)
{
    ++lobby_->shut;
    for (Seat& seat : seats())
        for (unsigned turns = 1; seat.accesses != 0; ++turns) {
            arch::relax();
            if (turns % 4096 != 0)
                continue;
            if (!find_lobby(seat.visitor).is_there)
                seat.accesses = 0;
            else if (!awaits_stopped && state_of(seat.visitor) == ProcessState::Stopped)
                break;
            sched_yield();
        }
}

} // namespace nagi::llc
