// A program for debuggers and tracers. It runs to its end, or with "hang" waits for a debugger to release it.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

long total;
std::atomic<bool> is_released;
std::atomic<int> arrived;
thread_local int own_number;

int twice(int value) { return 2 * value; }

double scaled(double value)
{
    const double result = value * 1.5;
    return result;
}

void add_up(int count)
{
    for (int step = 1; step <= count; step++)
        total += twice(step);
}

void* computes(void*)
{
    own_number = 42;
    for (arrived++; !is_released;) {
    }
    return nullptr;
}

void release()
{
    while (arrived == 0)
        usleep(1000);
    is_released = true;
}

int main(int count, char** words)
{
    const char* const mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "child") == 0)
        return twice(3);
    add_up(3);
    const double result = scaled(3);

    pthread_t thread;
    pthread_create(&thread, nullptr, computes, nullptr);
    if (strcmp(mode, "hang") == 0)
        dprintf(STDOUT_FILENO, "hanging\n");
    else
        release();
    pthread_join(thread, nullptr);

    const pid_t child = fork();
    if (child == 0)
        _exit(execl(words[0], words[0], "child", nullptr));
    int status = 0;
    waitpid(child, &status, 0);
    dprintf(STDOUT_FILENO, "total %ld, result %g, child %d\n", total, result, WEXITSTATUS(status));
}
