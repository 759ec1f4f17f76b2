# shellcheck shell=bash disable=SC2016,SC2034
# gdb's names for a function's first double, and for the register that debugged.h marks with 1, 2 and 3.
first_double='$xmm0.v2_double[0]'
marked_vector='$ymm9.v4_int64'
marks='= {1, 1, 1, 1}*{2, 2, 2, 2}*{3, 3, 3, 3}'
without_unspecified=''
