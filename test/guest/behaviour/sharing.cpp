// Memory that processes share, or reach into. The other process may be a plain Linux one.
#include "test/guest/behaviour/support.h"

#include <linux/futex.h>
#include <sys/shm.h>
#include <sys/uio.h>

namespace {

constexpr size_t size = 256 * KiB;

struct Table {
    Counter turn;
    alignas(most_page) char content[size - most_page];
};

// The two sides take turns to check what the other wrote and to write anew.
void converse(void* memory, int side)
{
    Table& table = *static_cast<Table*>(memory);
    for (int turn = side; turn < 2 * rounds(); turn += 2) {
        while (table.turn != turn)
            syscall(SYS_futex, &table.turn, FUTEX_WAIT, turn - 1, nullptr);
        if (turn)
            HOLDS(table.content, sizeof table.content, turn - 1);
        fill(table.content, sizeof table.content, turn);
        table.turn = turn + 1;
        OK(syscall(SYS_futex, &table.turn, FUTEX_WAKE, 1));
    }
}

void share_file(int file)
{
    need_root();
    OK(fcntl(file, F_SETFD, 0));
    OK(ftruncate(file, size));
    void* memory = map(size, read_write, MAP_SHARED, file);
    for (auto exec : {exec_role, exec_role_on_linux}) {
        memset(memory, 0, size);
        const pid_t child = spawn([&] { exec("converse_in_file", text("%d", file)); });
        converse(memory, 0);
        EXITS(child, 0);
    }
}

int attachments(int segment)
{
    shmid_ds state;
    OK(shmctl(segment, IPC_STAT, &state));
    return state.shm_nattch;
}

// It goes away with its last attachment, however the case ends.
char* attach_new_segment(int& segment, key_t key = IPC_PRIVATE)
{
    segment = OK(shmget(key, size, IPC_CREAT | IPC_EXCL | 0600));
    void* memory = shmat(segment, nullptr, 0);
    OK(shmctl(segment, IPC_RMID, nullptr));
    return static_cast<char*>(OK(memory));
}

template <class Call> long transfer(Call call, pid_t other, void* here, void* there, size_t length)
{
    const iovec local = {here, length};
    const iovec remote = {there, length};
    return call(other, &local, 1, &remote, 1, 0);
}

void read_and_answer(pid_t other, void* there)
{
    char* buffer = map(size);
    EQ(transfer(process_vm_readv, other, buffer, there, size), size);
    HOLDS(buffer, size, 1);
    fill(buffer, size, 2);
    EQ(transfer(process_vm_writev, other, buffer, there, size), size);
}

} // namespace

ROLE(converse_in_file) { converse(map(size, read_write, MAP_SHARED, atoi(args[0])), 1); }

ROLE(converse_in_segment) { converse(OK(shmat(atoi(args[0]), nullptr, 0)), 1); }

CASE(anonymous_shared_memory)
{
    void* memory = shared<Table>();
    const pid_t child = spawn([&] { converse(memory, 1); });
    converse(memory, 0);
    EXITS(child, 0);
}

CASE(shared_file) { share_file(make_file("data", 0, 0)); }

CASE(memfd) { share_file(OK(memfd_create("table", 0))); }

CASE(posix_shared_memory)
{
    const char* name = text("/nagi-%d", getpid());
    const int file = OK(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600));
    OK(shm_unlink(name));
    share_file(file);
}

CASE(system_v_shared_memory)
{
    need_root();
    for (auto exec : {exec_role, exec_role_on_linux}) {
        int segment = 0;
        char* memory = attach_new_segment(segment);
        const pid_t child = spawn([&] { exec("converse_in_segment", text("%d", segment)); });
        converse(memory, 0);
        EXITS(child, 0);
    }
}

CASE(a_removed_segment_works_until_detached)
{
    const key_t key = ftok(".", 1);
    int segment = 0;
    char* memory = attach_new_segment(segment, key);
    FAILS(shmget(key, size, 0), ENOENT);
    fill(memory, size, 1);
    HOLDS(memory, size, 1);
    EQ(attachments(segment), 1);
    EXITS(spawn([&] { EQ(attachments(segment), 2); }), 0);
    FAILS(shmdt(memory + page), EINVAL);
    FAILS(shmdt(map(page)), EINVAL);
    OK(shmdt(memory));
    EQ(read_fault(memory), SIGSEGV);
    FAILS(shmat(segment, nullptr, 0), EINVAL);
}

CASE(segment_attaches_where_it_is_told)
{
    int segment = 0;
    fill(attach_new_segment(segment), size, 1);
    char* place = map(size);
    FAILS(shmat(segment, place, 0), EINVAL);
    EQ(shmat(segment, place, SHM_REMAP | SHM_RDONLY), place);
    HOLDS(place, size, 1);
    EQ(write_fault(place), SIGSEGV);
    OK(shmdt(place));
    FAILS(shmat(segment, place + 1, 0), EINVAL);
    EQ(shmat(segment, place + 1, SHM_RND), place);
    HOLDS(place, size, 1);
}

CASE(seals_see_mappings)
{
    const int file = OK(memfd_create("sealed", MFD_ALLOW_SEALING));
    OK(ftruncate(file, size));
    char* memory = map(size, read_write, MAP_SHARED, file);
    fill(memory, size, 1);
    FAILS(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
    OK(munmap(memory, size));
    OK(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE));
    FAILS(mmap(nullptr, size, read_write, MAP_SHARED, file, 0), EPERM);
}

CASE(process_vm_reaches_every_kind_of_memory)
{
    char* const kinds[] = {map(size), map(size, read_write, anonymous | MAP_NORESERVE),
                           map(size, read_write, MAP_PRIVATE, make_file("data", size, 0))};
    for (char* memory : kinds) {
        fill(memory, size, 1);
        const Pipe answered;
        const pid_t child = spawn([&] {
            answered.receive();
            HOLDS(memory, size, 2);
        });
        read_and_answer(child, memory);
        answered.send();
        EXITS(child, 0);
        HOLDS(memory, size, 1);
    }
}

CASE(process_vm_stops_at_the_first_fault)
{
    char* memory = map_aligned(2 * page);
    fill(memory, 2 * page, 1);
    OK(mprotect(memory + page, page, PROT_READ));
    const pid_t child = spawn(idle);
    char* buffer = map(3 * page);
    EQ(transfer(process_vm_readv, child, buffer, memory, 3 * page), 2 * page);
    HOLDS(buffer, 2 * page, 1);
    EQ(transfer(process_vm_writev, child, buffer, memory, 2 * page), page);
    FAILS(transfer(process_vm_readv, child, buffer, memory + 2 * page, page), EFAULT);
    FAILS(transfer(process_vm_readv, child, map(page, PROT_READ), memory, page), EFAULT);
    FAILS(transfer(process_vm_readv, INT32_MAX, buffer, memory, page), ESRCH);
    const iovec local[] = {{buffer, 8}, {nullptr, 0}, {buffer + 8, 24}};
    const iovec remote[] = {{memory + 64, 16}, {memory + 80, 16}};
    EQ(process_vm_readv(child, local, 3, remote, 2, 0), 32);
    HOLDS(buffer, 32, 65);
    FAILS(process_vm_readv(child, local, 3, remote, 2, 1), EINVAL);
    OK(kill(child, SIGKILL));
    DIES(child, SIGKILL);
    FAILS(transfer(process_vm_readv, child, buffer, memory, page), ESRCH);
}

// With many such pages, a kernel that protects them only once the child runs is sure to be late.
CASE(read_only_pages_of_a_child_refuse_writes_from_its_birth)
{
    constexpr size_t pairs = 100;
    char* memory = map(2 * pairs * page);
    // On the LWK the child gets its own copy of what a call has filled, which Linux maps unasked.
    EQ(read(OK(open("/dev/zero", O_RDONLY)), memory, 2 * pairs * page), 2 * pairs * page);
    for (size_t pair = 0; pair < pairs; pair++)
        OK(mprotect(memory + 2 * pair * page, page, PROT_READ));
    char* buffer = map(page);
    for (int round = 0; round < 5; round++) {
        const pid_t child = spawn(idle);
        for (size_t pair = pairs; pair-- > 0;) {
            char* read_only = memory + 2 * pair * page;
            FAILS(transfer(process_vm_writev, child, buffer, read_only, page), EFAULT);
            EQ(transfer(process_vm_writev, child, buffer, read_only + page, page), page);
        }
        OK(kill(child, SIGKILL));
        DIES(child, SIGKILL);
    }
}

CASE(process_vm_asks_for_the_right_each_time)
{
    need_root();
    char* memory = map(page);
    const pid_t child = spawn(idle);
    const pid_t reader = spawn([&] {
        EQ(transfer(process_vm_readv, child, memory, memory, page), page);
        drop_privileges();
        FAILS(transfer(process_vm_readv, child, memory, memory, page), EPERM);
    });
    EXITS(reader, 0);
}

ROLE(reach_into_parent) { read_and_answer(getppid(), reinterpret_cast<void*>(atol(args[0]))); }

CASE(a_linux_process_reaches_into_ours)
{
    char* memory = map(size);
    fill(memory, size, 1);
    EXITS(spawn([&] { exec_role_on_linux("reach_into_parent", text("%ld", (long)memory)); }), 0);
    HOLDS(memory, size, 2);
}

ROLE(offer_memory)
{
    char* memory = map_at(reinterpret_cast<void*>(atol(args[0])), size);
    fill(memory, size, 1);
    raise(SIGSTOP);
    HOLDS(memory, size, 2);
}

CASE(we_reach_into_a_linux_process)
{
    need_root();
    constexpr long address = 64 * GiB;
    const pid_t child = spawn([] { exec_role_on_linux("offer_memory", text("%ld", address)); });
    EQ(waitpid(child, nullptr, WUNTRACED), child);
    read_and_answer(child, reinterpret_cast<void*>(address));
    OK(kill(child, SIGCONT));
    EXITS(child, 0);
}
