// Calls would be half of the instructions of a small message. So each short way is compiled as one piece,
// which takes in all that it calls, up to the functions that are marked as lying off it.
#pragma once

#define IN_ONE_PIECE [[gnu::flatten, gnu::noinline]]
#define OUT_OF_LINE [[gnu::noinline]]
