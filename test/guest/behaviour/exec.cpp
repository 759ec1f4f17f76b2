// What exec keeps, what it clears, and what it refuses.
#include "test/guest/behaviour/support.h"

#include <cfenv>
#include <elf.h>
#include <linux/landlock.h>
#include <sys/auxv.h>
#include <sys/personality.h>
#include <sys/sendfile.h>

namespace {

template <class Body> char* output_of(Body body)
{
    const Pipe output;
    const pid_t child = spawn([&] {
        OK(dup2(output.writer, 1));
        body();
    });
    close(output.writer);
    char* printed = read_all(output.reader);
    check_end(HERE(printed), child, 0);
    return printed;
}

int run(const char* path) { return execl(path, path, nullptr); }

void use_stack(size_t size)
{
    char frame[64 * KiB];
    touch(frame, sizeof frame);
    if (size > sizeof frame)
        use_stack(size - sizeof frame);
}

char* layout()
{
    return output_of([] { exec_role("print_layout"); });
}

} // namespace

ROLE(print_words)
{
    for (char** word = args - 3; *word; word++)
        printf("[%s]", *word);
}

ROLE(print_environment)
{
    for (char** variable = environ; *variable; variable++)
        printf("[%s]", *variable);
}

CASE(arguments_and_environment_arrive)
{
    const char* words =
        output_of([] { execl(own_path, "any name", "--role", "print_words", "", "a b", nullptr); });
    SAME_TEXT(words, "[any name][--role][print_words][][a b]");
    const char* const variables[] = {"A=1", "no equals sign", "LD_BIND_NOW=", nullptr};
    SAME_TEXT(output_of([&] { execle(own_path, "x", "--role", "print_environment", nullptr, variables); }),
              "[A=1][no equals sign][LD_BIND_NOW=]");
}

CASE(null_argv_and_envp)
{
    EXITS(spawn([] { OK(syscall(SYS_execve, "/bin/true", 0, 0)); }), 0);
}

ROLE(count_words)
{
    int count = 0;
    for (; args[count]; count++)
        EQ(strlen(args[count]), 99);
    printf("%d", count);
}

CASE(long_argument_lists)
{
    set_limit(RLIMIT_STACK, 8 * MiB);
    static const char* words[30'000] = {own_path, "--role", "count_words"};
    const char* word = text("%99d", 0);
    const auto run_with = [&](int count) {
        for (int i = 0; i < count; i++)
            words[3 + i] = word;
        return execv(own_path, const_cast<char**>(words));
    };
    SAME_TEXT(output_of([&] { OK(run_with(10'000)); }), "10000");
    FAILS(run_with(29'000), E2BIG);
    FAILS(execl(own_path, "--role", "count_words", text("%*d", static_cast<int>(32 * page), 0), nullptr),
          E2BIG);
}

ROLE(check_cleared)
{
    stack_t stack;
    OK(sigaltstack(nullptr, &stack));
    EQ(stack.ss_flags, SS_DISABLE);
    EQ(fetestexcept(FE_ALL_EXCEPT), 0);
    EQ(fegetround(), FE_TONEAREST);
    EQ(signal(SIGUSR1, SIG_DFL), SIG_DFL);
    FAILS(fcntl(51, F_GETFD), EBADF);
    FAILS(msync(reinterpret_cast<void*>(atol(args[0])), page, MS_ASYNC), ENOMEM);
}

CASE(exec_clears_state)
{
    const stack_t stack = {map(64 * KiB), 0, 64 * KiB};
    OK(sigaltstack(&stack, nullptr));
    feraiseexcept(FE_INEXACT | FE_DIVBYZERO);
    fesetround(FE_UPWARD);
    count_signal(SIGUSR1);
    OK(dup3(1, 51, O_CLOEXEC));
    exec_role("check_cleared", text("%ld", (long)map_at(reinterpret_cast<void*>(64 * GiB), page)));
}

ROLE(check_kept)
{
    EQ(getpid(), atoi(args[0]));
    EQ(signal(SIGUSR1, SIG_DFL), SIG_IGN);
    sigset_t pending;
    OK(sigpending(&pending));
    CHECK(is_blocked(SIGUSR2) && sigismember(&pending, SIGUSR2) && !is_blocked(SIGHUP));
    OK(fcntl(50, F_GETFD));
    const cpu_set_t cpus = allowed_cpus();
    EQ(CPU_COUNT(&cpus), 1);
    rlimit limit;
    OK(getrlimit(RLIMIT_STACK, &limit));
    EQ(limit.rlim_cur, 3 * MiB);
    AT_LEAST(alarm(0), 3000);
    AT_LEAST(now(CLOCK_PROCESS_CPUTIME_ID), 100 * millisecond);
}

CASE(exec_keeps_state)
{
    handle(SIGUSR1, SIG_IGN);
    block({SIGUSR2});
    raise(SIGUSR2);
    OK(dup2(1, 50));
    pin(cpu_at(1));
    set_limit(RLIMIT_STACK, 3 * MiB);
    alarm(3600);
    burn(100 * millisecond);
    exec_role("check_kept", text("%d", getpid()));
}

ROLE(check_kernel) { EQ(on_lwk(), atoi(args[0])); }

CASE(exec_stays_on_the_same_kernel) { exec_role("check_kernel", on_lwk() ? "1" : "0"); }

ROLE(check_left_for_linux) { _exit(on_lwk() ? 1 : 12); }

CASE(set_user_id_program_runs_on_linux)
{
    need_root();
    EXITS(spawn([] { exec_role_on_linux("check_left_for_linux"); }), 12);
}

ROLE(check_alone)
{
    EQ(getpid(), atoi(args[0]));
    EQ(gettid(), getpid());
    EQ(number_in("/proc/self/status", "Threads:"), 1);
    _exit(11);
}

CASE(exec_from_a_second_thread)
{
    for (int round = 0; round < rounds(); round += 2) {
        const pid_t child = spawn([] {
            leave_running([] { spin(); });
            leave_running([] { idle(); });
            Counter started = 0; // An exec that has begun lets no thread start.
            in_threads(2, [&](int) {
                for (started++; started < 2;)
                    sched_yield();
                exec_role("check_alone", text("%d", getpid()));
            });
        });
        EXITS(child, 11);
    }
}

CASE(execveat_by_directory_descriptor_and_memfd)
{
    char* const words[] = {text("x"), text("--role"), text("print_words"), nullptr};
    const auto run_at = [&](int at, const char* path, int flags) {
        return output_of([&] { OK(execveat(at, path, words, environ, flags)); });
    };
    OK(mkdir("folder", 0755));
    OK(symlink(own_path, "folder/link"));
    const int folder = OK(open("folder", O_PATH | O_CLOEXEC));
    SAME_TEXT(run_at(folder, "link", 0), "[x][--role][print_words]");
    FAILS(execveat(folder, "link", words, environ, AT_SYMLINK_NOFOLLOW), ELOOP);
    const int program = OK(open(own_path, O_RDONLY | O_CLOEXEC));
    SAME_TEXT(run_at(program, "", AT_EMPTY_PATH), "[x][--role][print_words]");
    const int copy = OK(memfd_create("copy", MFD_CLOEXEC));
    OK(sendfile(copy, program, nullptr, GiB));
    SAME_TEXT(run_at(copy, "", AT_EMPTY_PATH), "[x][--role][print_words]");
}

CASE(exec_of_proc_self_exe)
{
    SAME_TEXT(output_of([] { execl("/proc/self/exe", "x", "--role", "print_words", nullptr); }),
              "[x][--role][print_words]");
}

CASE(script_with_a_linked_interpreter)
{
    OK(symlink("/bin/sh", "link"));
    write_file("script", "#! ./link  -e \nread -r words </proc/$$/cmdline || echo \"$words\"\n", 0755);
    SAME_TEXT(output_of([] { execl("./script", "dropped", "last", nullptr); }), "./link-e./scriptlast\n");
}

CASE(script_as_an_interpreter)
{
    write_file("inner", "#!/bin/echo one  argument\n", 0755);
    write_file("outer", "#!./inner", 0755);
    SAME_TEXT(output_of([] { run("./outer"); }), "one  argument ./inner ./outer\n");
}

CASE(failed_exec_returns_and_harms_nothing)
{
    const Pipe pipe;
    const pthread_t bystander = start([&] { pipe.receive(); });
    FAILS(run("missing"), ENOENT);
    FAILS(run("."), EACCES);
    write_file("plain", "#!/bin/sh\n");
    FAILS(run("plain"), EACCES);
    FAILS(run("plain/below"), ENOTDIR);
    write_file("text", "echo\n", 0755);
    FAILS(run("text"), ENOEXEC);
    write_file("stub", ELFMAG, 0755);
    FAILS(run("stub"), ENOEXEC);
    write_file("orphan", "#!/missing\n", 0755);
    FAILS(run("orphan"), ENOENT);
    write_file("loop", "#!./loop\n", 0755);
    FAILS(run("loop"), ELOOP);
    FAILS(syscall(SYS_execve, 8, 0, 0), EFAULT);
    FAILS(syscall(SYS_execve, own_path, 8, 0), EFAULT);
    pipe.send();
    join(bystander);
}

CASE(program_can_be_rewritten_once_it_has_ended)
{
    for (int round = 0; round < rounds(); round += 2) {
        copy_self("copy");
        SAME_TEXT(output_of([] { execl("copy", "x", "--role", "count_words", nullptr); }), "0");
    }
    OK(open("copy", O_WRONLY));
    FAILS(run("copy"), ETXTBSY);
}

CASE(auxiliary_vector)
{
    EQ(getauxval(AT_PAGESZ), page);
    EQ(getauxval(AT_UID), getuid());
    EQ(getauxval(AT_SECURE), 0);
    EQ(getauxval(AT_CLKTCK), 100);
    SAME_TEXT(reinterpret_cast<char*>(getauxval(AT_PLATFORM)), cpu::platform);
    for (int image : {AT_BASE, AT_SYSINFO_EHDR})
        EQ(memcmp(reinterpret_cast<void*>(getauxval(image)), ELFMAG, SELFMAG), 0);
    EQ(reinterpret_cast<Elf64_Phdr*>(getauxval(AT_PHDR))->p_type, PT_PHDR);
    CHECK(*reinterpret_cast<uint64_t*>(getauxval(AT_RANDOM)));
}

ROLE(print_layout)
{
    printf("text %p\nstack %p\nheap %p\nmapping %p\n", static_cast<void*>(&own_path),
           __builtin_frame_address(0), sbrk(0), map(page));
}

CASE(addresses_are_random)
{
    if (number_in("/proc/sys/kernel/randomize_va_space", "") != 2)
        skip("randomisation is off");
    OK(personality(PER_LINUX));
    const char* runs[] = {layout(), layout(), layout()};
    for (const char* part : {"text", "stack", "heap", "mapping"})
        check_that(HERE(part), strcmp(after(runs[0], part), after(runs[1], part)) ||
                                   strcmp(after(runs[0], part), after(runs[2], part)));
}

CASE(personality_turns_randomness_off)
{
    OK(personality(ADDR_NO_RANDOMIZE));
    SAME_TEXT(layout(), layout());
}

ROLE(use_stack) { use_stack(atol(args[0]) * MiB); }

CASE(unlimited_stack_holds_200_mib)
{
    set_limit(RLIMIT_STACK, RLIM_INFINITY);
    exec_role("use_stack", "200");
}

CASE(limited_stack_overflows)
{
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_STACK, 8 * MiB);
    EXITS(spawn([] { exec_role("use_stack", "7"); }), 0);
    DIES(spawn([] { exec_role("use_stack", "9"); }), SIGSEGV);
}

CASE(raised_stack_limit_holds_at_once)
{
    set_limit(RLIMIT_STACK, 32 * MiB);
    use_stack(24 * MiB);
}

ROLE(check_lock_is_held)
{
    const pid_t holder = getpid();
    const pid_t prober = spawn([&] {
        flock lock{F_WRLCK};
        OK(fcntl(atoi(args[0]), F_GETLK, &lock));
        EQ(lock.l_type, F_RDLCK);
        EQ(lock.l_pid, holder);
    });
    EXITS(prober, 0);
}

CASE(exec_keeps_a_lock_on_the_program_itself)
{
    const int file = OK(open(own_path, O_RDONLY));
    const flock lock{F_RDLCK};
    OK(fcntl(file, F_SETLK, &lock));
    exec_role("check_lock_is_held", text("%d", file));
}

CASE(a_security_module_can_forbid_an_exec)
{
    copy_self("forbidden");
    const landlock_ruleset_attr handled{LANDLOCK_ACCESS_FS_EXECUTE};
    const long rules = OK(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
    const landlock_path_beneath_attr system{LANDLOCK_ACCESS_FS_EXECUTE, OK(open("/usr", O_PATH))};
    OK(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &system, 0));
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_landlock_restrict_self, rules, 0));
    FAILS(run("./forbidden"), EACCES);
    OK(run("/bin/true"));
}
