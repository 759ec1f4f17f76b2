// Who may attach, and what stays out of reach.
#include "test/guest/attaching/owner.h"

#include <grp.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>

#include "comm/xpmem/device.h"

namespace {

void become(uid_t user)
{
    OK(setgroups(0, nullptr));
    OK(setgid(user));
    OK(setuid(user));
    OK(prctl(PR_SET_DUMPABLE, 1));
}

xpmem_segid_t offer_as(const Owner& owner, uid_t user, long mode)
{
    return owner.run([=] {
        become(user);
        return offer_all(mode);
    });
}

} // namespace

CASE(no_mode_lets_another_user_in)
{
    const Owner owner;
    const xpmem_segid_t segment = offer_as(owner, 1001, 0666);
    OK(get(segment));
    become(1002);
    FAILS(get(segment), EACCES);
    FAILS(get(segment, XPMEM_RDONLY), EACCES);
}

CASE(the_mode_binds_the_same_user)
{
    const Owner owner;
    char* memory = owner.map_filled(page, 1);
    const xpmem_segid_t for_reading = offer_as(owner, 1001, 0466);
    const xpmem_segid_t for_others = owner.run([] { return offer_all(0066); });
    become(1001);
    FAILS(get(for_others, XPMEM_RDONLY), EACCES);
    FAILS(get(for_reading), EACCES);
    char* seen = attach(OK(get(for_reading, XPMEM_RDONLY)), memory, page);
    HOLDS(seen, page, 1);
    EQ(write_fault(seen), SIGSEGV);
    FAILS(mprotect(seen, page, read_write), EACCES);
    FAILS(read(OK(open("/dev/zero", O_RDONLY)), seen, 1), EFAULT);
}

CASE(each_attachment_is_judged_anew)
{
    const Owner owner;
    char* memory = owner.map_filled(page, 1);
    const xpmem_segid_t segment = offer_as(owner, 1001, 0600);
    become(1001);
    FAILS(try_to_attach(owner.permit, memory, page), EACCES);
    const xpmem_apid_t permit = OK(get(segment));
    HOLDS(attach(permit, memory, page), page, 1);
    owner.run([] { OK(prctl(PR_SET_DUMPABLE, 0)); });
    FAILS(try_to_attach(permit, memory, page), EACCES);
    FAILS(get(segment), EACCES);
}

CASE(an_owner_that_can_become_root_is_out_of_reach)
{
    const Owner owner;
    const xpmem_segid_t segment = owner.run([] {
        OK(setresgid(1001, 1001, 1001));
        OK(setresuid(1001, 1001, 0));
        OK(prctl(PR_SET_DUMPABLE, 1));
        return offer_all();
    });
    become(1001);
    FAILS(get(segment), EACCES);
}

ROLE(tell_and_wait)
{
    const int socket = atoi(args[0]);
    long word = 0;
    EQ(write(socket, &word, sizeof word), sizeof word);
    EQ(read(socket, &word, sizeof word), 0);
}

CASE(a_set_id_program_inherits_no_segment)
{
    const Owner owner;
    char *memory = owner.map_filled(page, 1), *seen = owner.attach(memory, page);
    HOLDS(seen, page, 1);
    owner.start_running([directory = getpid()] {
        OK(chdir(text("/proc/%d/cwd", directory)));
        exec_role_on_linux("tell_and_wait", text("%d", Owner::client));
    });
    owner.result();
    NO_READ(seen);
    FAILS(get(owner.segment), ENOENT);
    FAILS(try_to_attach(owner.permit, memory, page), ENOENT);
}

CASE(a_descriptor_carries_no_right)
{
    const Owner owner;
    const int theirs = owner.run([] { return OK(open(XPMEM_DEV_PATH, O_RDWR)); });
    const xpmem_apid_t permit = owner.run([=, segment = owner.segment] {
        xpmem_cmd_get wish{segment, XPMEM_RDWR, XPMEM_PERMIT_MODE};
        OK(ioctl(theirs, XPMEM_CMD_GET, &wish));
        return wish.apid;
    });
    const int device = OK(syscall(SYS_pidfd_getfd, OK(syscall(SYS_pidfd_open, owner.pid, 0)), theirs, 0));
    xpmem_cmd_attach attachment{permit, 0, page};
    FAILS(ioctl(device, XPMEM_CMD_ATTACH, &attachment), EACCES);
    FAILS(mmap(nullptr, page, PROT_READ, MAP_SHARED, device, 0), ENODEV);
    become(1002);
    xpmem_cmd_get wish{owner.segment, XPMEM_RDONLY, XPMEM_PERMIT_MODE};
    FAILS(ioctl(device, XPMEM_CMD_GET, &wish), EACCES);
}

CASE(a_process_that_cannot_be_named_cannot_be_attached)
{
    const Owner owner;
    OK(unshare(CLONE_NEWPID));
    EXITS(spawn([&] { FAILS(get(owner.segment), ENOENT); }), 0);
}

CASE(memory_that_ptrace_cannot_read_stays_out_of_reach)
{
    const Owner owner;
    char* clock_data = owner.run([] { return reinterpret_cast<char*>(getauxval(AT_SYSINFO_EHDR)) - page; });
    NO_READ(owner.attach(clock_data, page));
    char* secret = owner.run([]() -> char* {
        const int file = syscall(SYS_memfd_secret, 0);
        if (file == -1)
            return nullptr;
        OK(ftruncate(file, page));
        char* memory = map(page, read_write, MAP_SHARED, file);
        touch(memory, page);
        return memory;
    });
    if (secret) // Linux 6.1 has it only if it was booted so.
        NO_READ(owner.attach(secret, page));
}

// With ptrace_scope at 1.
ROLE(obey_yama)
{
    const Owner owner;
    const xpmem_segid_t segment = offer_as(owner, 1001, 0600);
    become(1001);
    FAILS(get(segment), EACCES);
    owner.run([tracer = getpid()] { OK(prctl(PR_SET_PTRACER, tracer)); });
    OK(get(segment));
}

ROLE(exhaust_ids)
{
    const xpmem_segid_t segment = offer_all();
    xpmem_apid_t last = 0;
    for (int count = 0; count < UINT16_MAX; count++)
        last = OK(get(segment));
    FAILS(get(segment), EBUSY);
    OK(xpmem_release(last));
    OK(get(segment));
}

// With vm.max_map_count above that number.
ROLE(exhaust_attachments)
{
    const xpmem_apid_t permit = OK(get(offer_all()));
    void* last = nullptr;
    for (int count = 0; count < 262'144; count++)
        last = attach(permit, nullptr, page);
    FAILS(try_to_attach(permit, nullptr, page), EBUSY);
    OK(xpmem_detach(last));
    attach(permit, nullptr, page);
}

// On Linux. The real-time priority keeps the child from ending first.
ROLE(reap_owner)
{
    const Pipe has_offered;
    pin(cpu_at(0));
    const pid_t child = spawn([&] {
        offer_all();
        has_offered.send();
        idle();
    });
    const int process = OK(syscall(SYS_pidfd_open, child, 0));
    const sched_param priority{1};
    has_offered.receive();
    OK(sched_setscheduler(0, SCHED_FIFO, &priority));
    OK(kill(child, SIGKILL));
    if (syscall(SYS_process_mrelease, process, 0) == -1)
        EQ(errno, ESRCH);
    DIES(child, SIGKILL);
}
