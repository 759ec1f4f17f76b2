# shellcheck shell=bash disable=SC2016,SC2034
# gdb's names for a function's first double, and for the register that debugged.h marks with 1, 2 and 3.
first_double='$d0.f'
marked_vector='$v19.d.s'
marks='= {1, 1}*{2, 2}*{3, 3}'

# The second thread is in a system call, which keeps only 128 bits.
without_unspecified='s/{2, 2,.*/{2, 2}/'
if grep -qw sve /proc/cpuinfo && (($(</proc/sys/abi/sve_default_vector_length) >= 32)); then
    marked_vector='$z19.d.s'
    marks='= {1, 1, 1, 1*{2, 2}*{3, 3, 3, 3*'
fi
