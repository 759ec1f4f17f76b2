// Dereferences null while two other threads are in known functions, for a debugger to find.
#include <atomic>
#include <cstring>
#include <initializer_list>
#include <pthread.h>
#include <unistd.h>

#include "test/guest/this/debugged.h"

const char* on_the_heap;
std::atomic<int> arrived;

void* spins_for_ever(void*)
{
    mark_vector(1);
    for (arrived++;;)
        asm volatile("");
}

void* waits_for_ever(void*)
{
    const auto wait = pause; // The loader's look-up would clear the vector.
    mark_vector(2);
    for (arrived++;;)
        wait();
}

void stores_through(volatile int* pointer, int value) { *pointer = value; }

int main()
{
    on_the_heap = strdup("kept on the heap");
    pthread_t thread;
    for (auto body : {spins_for_ever, waits_for_ever})
        if (pthread_create(&thread, nullptr, body, nullptr))
            return 1;
    while (arrived < 2)
        usleep(1000);
    mark_vector(3);
    stores_through(nullptr, 4711);
}
