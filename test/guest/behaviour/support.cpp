#include "test/guest/behaviour/support.h"

#include "ihk/abi/counters.h"

#include <climits>
#include <csetjmp>
#include <cstdarg>
#include <grp.h>
#include <sys/sendfile.h>
#include <sys/utsname.h>

Counter caught[NSIG];
siginfo_t last_signal;

namespace {

const cpu_set_t first_cpus = allowed_cpus();
thread_local sigjmp_buf fault_return;

} // namespace

char* text(const char* format, ...)
{
    char* result = nullptr;
    va_list arguments;
    va_start(arguments, format);
    OK(vasprintf(&result, format, arguments));
    va_end(arguments);
    return result;
}

long setting(const char* variable, long fallback)
{
    const char* value = getenv(variable);
    if (!value || !*value)
        return fallback;
    char* end = nullptr;
    const long number = strtol(value, &end, 10);
    if (*end || number < 1 || number > INT_MAX)
        fail(HERE(variable), "must be a whole number above 0, not '%s'", value);
    return number;
}

bool on_lwk() { return syscall(NAGI_SYS_ON_LWK) == 0; }

long now(clockid_t clock)
{
    timespec time;
    OK(clock_gettime(clock, &time));
    return time.tv_sec * second + time.tv_nsec;
}

timespec as_timespec(long time) { return {time / second, time % second}; }

void nap(long time)
{
    timespec left = as_timespec(time);
    OK(TEMP_FAILURE_RETRY(nanosleep(&left, &left)));
}

void burn(long cpu_time)
{
    const long end = now(CLOCK_THREAD_CPUTIME_ID) + cpu_time;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 200'000; i++)
            asm volatile("");
}

void spin()
{
    for (;;)
        asm volatile("");
}

void idle()
{
    for (;;)
        pause();
}

void* join(pthread_t thread)
{
    void* result = nullptr;
    EQ(pthread_join(thread, &result), 0);
    return result;
}

void exec_role(const char* role, const char* argument)
{
    execl(own_path, own_path, "--role", role, argument, nullptr);
    fail(HERE("execl"), "cannot run %s", own_path);
}

void copy_self(const char* name)
{
    const int copy = OK(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0755));
    AT_LEAST(sendfile(copy, OK(open(own_path, O_RDONLY)), nullptr, GiB), least_page);
    OK(close(copy));
}

ROLE(on_linux)
{
    CHECK(!on_lwk());
    EQ(geteuid(), nobody);
    OK(setuid(0));
    OK(chmod(own_path, 0755));
    exec_role(args[0], args[1]);
}

void exec_role_on_linux(const char* role, const char* argument)
{
    need_root();
    const char* copy = text("./copy-%d", getpid());
    copy_self(copy);
    OK(chown(copy, nobody, nobody));
    OK(chmod(copy, S_ISUID | 0755));
    OK(chmod(".", 0755));
    execl(copy, copy, "--role", "on_linux", role, argument, nullptr);
    fail(HERE("execl"), "cannot run %s", copy);
}

bool linux_is_at_least(int major, int minor)
{
    utsname system;
    OK(uname(&system));
    return strverscmp(system.release, text("%d.%d", major, minor)) >= 0;
}

void need_root()
{
    if (getuid())
        skip("needs root");
}

void set_limit(int resource, rlim_t soft)
{
    rlimit limit;
    OK(getrlimit(resource, &limit));
    if (soft > limit.rlim_max)
        skip("the hard limit is too low");
    limit.rlim_cur = soft;
    OK(setrlimit(resource, &limit));
}

void drop_privileges()
{
    if (getuid())
        return;
    OK(setgroups(0, nullptr));
    OK(setgid(nobody));
    OK(setuid(nobody));
}

cpu_set_t allowed_cpus(pid_t thread)
{
    cpu_set_t cpus;
    OK(sched_getaffinity(thread, sizeof cpus, &cpus));
    return cpus;
}

int cpu_at(int index)
{
    index %= CPU_COUNT(&first_cpus);
    for (int cpu = 0;; cpu++)
        if (CPU_ISSET(cpu, &first_cpus) && index-- == 0)
            return cpu;
}

void pin(int cpu, pid_t thread)
{
    cpu_set_t cpus = {};
    CPU_SET(cpu, &cpus);
    OK(sched_setaffinity(thread, sizeof cpus, &cpus));
}

void need_two_cpus()
{
    if (CPU_COUNT(&first_cpus) < 2)
        skip("needs two CPUs");
}

sigset_t set_of(std::initializer_list<int> signals)
{
    sigset_t set = {};
    for (int signal : signals)
        sigaddset(&set, signal);
    return set;
}

void block(std::initializer_list<int> signals)
{
    const sigset_t set = set_of(signals);
    OK(sigprocmask(SIG_BLOCK, &set, nullptr));
}

void unblock(std::initializer_list<int> signals)
{
    const sigset_t set = set_of(signals);
    OK(sigprocmask(SIG_UNBLOCK, &set, nullptr));
}

bool is_blocked(int signal)
{
    sigset_t set;
    OK(sigprocmask(SIG_BLOCK, nullptr, &set));
    return sigismember(&set, signal);
}

void handle(int signal, void (*handler)(int), int flags)
{
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    OK(sigaction(signal, &action, nullptr));
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags)
{
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = flags | SA_SIGINFO;
    OK(sigaction(signal, &action, nullptr));
}

void count_signal(int signal, int flags)
{
    const auto note = [](int number, siginfo_t* info, void*) {
        last_signal = *info;
        caught[number]++;
    };
    handle(signal, note, flags);
}

int fault_of(void (*action)(void*), void* argument)
{
    static constexpr int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
    const auto escape = [](int signal, siginfo_t* info, void*) {
        last_signal = *info;
        siglongjmp(fault_return, signal);
    };
    for (int fault : faults)
        handle(fault, escape, SA_ONSTACK);
    const int signal = sigsetjmp(fault_return, 1);
    if (!signal)
        action(argument);
    for (int fault : faults)
        handle(fault, SIG_DFL);
    return signal;
}

int read_fault(const void* address) { return fault_of(cpu::load_byte, const_cast<void*>(address)); }
int write_fault(void* address) { return fault_of(cpu::store_same_byte, address); }

char* map(size_t size, int rights, int flags, int file, off_t offset)
{
    void* memory = mmap(nullptr, size, rights, flags, file, offset);
    if (memory == MAP_FAILED)
        fail(HERE("mmap"), "failed for size %#zx, rights %d, flags %#x, file %d", size, rights, flags, file);
    return static_cast<char*>(memory);
}

char* map_at(void* address, size_t size, int rights, int flags, int file)
{
    EQ(mmap(address, size, rights, flags | MAP_FIXED, file, 0), address);
    return static_cast<char*>(address);
}

char* map_aligned(size_t size)
{
    char* room = map(size + 2 * large_page, PROT_NONE);
    OK(munmap(room, size + 2 * large_page));
    return map_at(room + (-reinterpret_cast<uintptr_t>(room) & (large_page - 1)), size);
}

void write_code(void* place, uint8_t result)
{
    const auto code = cpu::function_that_returns(result);
    __builtin___clear_cache(place, mempcpy(place, &code, sizeof code));
}

void run_code(void* place) { EQ(reinterpret_cast<int (*)()>(place)(), 0); }

void touch(char* memory, size_t size)
{
    for (size_t offset = 0; offset < size; offset += page)
        static_cast<volatile char*>(memory)[offset] = 1;
}

size_t resident_pages(char* memory, size_t size)
{
    auto* states = static_cast<unsigned char*>(malloc(size / page));
    OK(mincore(memory, size, states));
    size_t count = 0;
    for (size_t i = 0; i < size / page; i++)
        count += states[i] & 1;
    return count;
}

void fill(void* memory, size_t size, uint64_t seed)
{
    for (size_t offset = 0; offset < size; offset += sizeof seed)
        static_cast<uint64_t*>(memory)[offset / sizeof seed] = seed + offset;
}

void check_words(Place place, const void* memory, size_t size, uint64_t seed, uint64_t step)
{
    for (size_t i = 0; i < size / sizeof seed; i++) {
        const uint64_t word = static_cast<const uint64_t*>(memory)[i];
        if (word != seed + i * step)
            fail(place, "%p + %#zx holds %#lx, wanted %#lx", memory, i * sizeof seed, word, seed + i * step);
    }
}

Pipe::Pipe()
{
    int ends[2];
    OK(pipe(ends));
    reader = ends[0];
    writer = ends[1];
}

void Pipe::send(char byte) const { EQ(write(writer, &byte, 1), 1); }

char Pipe::receive() const
{
    char byte = 0;
    EQ(read(reader, &byte, 1), 1);
    return byte;
}

int make_file(const char* name, size_t size, uint64_t seed)
{
    const int file = OK(open(name, O_RDWR | O_CREAT | O_TRUNC, 0644));
    char* content = map(size + page);
    fill(content, size, seed);
    EQ(pwrite(file, content, size, 0), size);
    OK(munmap(content, size + page));
    return file;
}

void write_file(const char* name, const char* content, mode_t mode)
{
    const int file = OK(open(name, O_WRONLY | O_CREAT | O_TRUNC, mode));
    EQ(write(file, content, strlen(content)), strlen(content));
    OK(close(file));
}

char* read_all(int file, size_t* size)
{
    char* content = nullptr;
    size_t length = 0;
    FILE* stream = open_memstream(&content, &length);
    char buffer[16 * KiB];
    while (const ssize_t got = OK(read(file, buffer, sizeof buffer)))
        fwrite(buffer, 1, got, stream);
    fclose(stream);
    if (size)
        *size = length;
    return content;
}

char* read_file(const char* name, size_t* size)
{
    const int file = check_success(HERE(name), open(name, O_RDONLY));
    char* content = read_all(file, size);
    OK(close(file));
    return content;
}

char* link_target(const char* name)
{
    char target[PATH_MAX];
    return strndup(target, check_success(HERE(name), readlink(name, target, sizeof target)));
}

const char* after(const char* content, const char* label)
{
    for (const char* at = content; (at = strstr(at, label)); at++) {
        if (at != content && at[-1] != '\n')
            continue;
        at += strlen(label);
        at += strspn(at, " \t");
        return strndup(at, strcspn(at, "\n"));
    }
    fail(HERE(label), "starts no line of '%.1500s'", content);
}

long number_in(const char* file, const char* label) { return atol(after(read_file(file), label)); }
