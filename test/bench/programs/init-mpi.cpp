// An MPI rank whose window is MPI_Init. The ranks first meet in a file of zeros, so that no window holds the
// start of another rank's program.
#include "test/bench/programs/window.h"

#include <atomic>
#include <err.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>

int main(int argc, char** argv)
{
    if (argc != 3)
        errx(2, "usage: init-mpi RANKS FILE");
    const unsigned ranks = bench::parse_count(argv[1]);
    bench::pin_to_allowed_cpu(0);
    void* page =
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR | O_CLOEXEC), 0);
    bench::require(page != MAP_FAILED, argv[2]);
    const auto meet = [&arrivals = *static_cast<std::atomic<unsigned>*>(page)](unsigned goal) {
        arrivals++;
        bench::spin_until([&] { return arrivals >= goal; });
    };

    bench::Window window;
    meet(ranks);
    window.begin(bench::Window::Measurement);
    MPI_Init(&argc, &argv);
    window.end();
    meet(2 * ranks);
    window.print(1);
    MPI_Finalize();
}
