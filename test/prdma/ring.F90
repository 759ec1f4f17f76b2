! A persistent ring in each of MPI's Fortran bindings. Every twentieth round has a wildcard receive instead.
#ifdef BINDING_mpi_f08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define TAG_OF(status) status%MPI_TAG
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_OF(status) status(MPI_TAG)
#endif
program ring
#if defined BINDING_mpi_f08
  use mpi_f08
#elif defined BINDING_mpi
  use mpi
#endif
  implicit none
#ifdef BINDING_mpif
  include 'mpif.h'
#endif
  integer, parameter :: length = 100, tag = 5
  integer, volatile :: outgoing(length), incoming(length + 1)
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Request) :: requests(2)
  STATUS(status)
  integer :: rank, ranks, left, round, received, error

  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, error)
  call MPI_Comm_rank(comm, rank, error)
  call MPI_Comm_size(comm, ranks, error)
  left = modulo(rank - 1, ranks)
  call MPI_Recv_init(incoming, length + 1, MPI_INTEGER, left, tag, comm, requests(1), error)
  call MPI_Send_init(outgoing, length, MPI_INTEGER, modulo(rank + 1, ranks), tag, comm, requests(2), error)
  do round = 1, 50
    outgoing = 1000*rank + round
    if (mod(round, 20) == 0) then
      call MPI_Start(requests(2), error)
      call MPI_Recv(incoming, length + 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, status, error)
    else
      call MPI_Startall(2, requests, error)
      call MPI_Wait(requests(1), status, error)
    end if
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    call MPI_Get_count(status, MPI_INTEGER, received, error)
    if (received /= length .or. TAG_OF(status) /= tag) error stop 'wrong status'
    if (any(incoming(1:length) /= 1000*left + round)) error stop 'wrong data'
  end do
  call MPI_Request_free(requests(1), error)
  call MPI_Request_free(requests(2), error)
  call MPI_Comm_free(comm, error)
  call MPI_Finalize(error)
end program
