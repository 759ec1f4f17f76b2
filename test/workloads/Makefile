# Builds the workloads' own programs into $(OUT). Nothing is written beside the sources.
NAGI_BUILD ?= ../../build
OUT ?= $(NAGI_BUILD)/test/workloads
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
SRC := $(HERE)src
FOR_TARGET := $(HERE)../../scripts/for-target
FLAGS := -O2 -Wall -Wextra -fopenmp
PROGRAMS := $(addprefix $(OUT)/,omp-gcc omp-clang stencil-openmpi stencil-mpich messages overlap-openmpi overlap-mpich)

.PHONY: all demo
all: $(PROGRAMS)
demo: $(OUT)/omp-gcc $(OUT)/stencil-openmpi

# gcc links libgomp, and clang links LLVM's libomp.
$(OUT)/omp-%: $(SRC)/omp.c | $(OUT)
	$(FOR_TARGET) $* $(FLAGS) -o $@ $<

$(OUT)/stencil-%: $(SRC)/stencil.f90 | $(OUT)
	$(FOR_TARGET) mpifort.$* $(FLAGS) -o $@ $<

$(OUT)/messages: $(SRC)/messages.c | $(OUT)
	$(FOR_TARGET) mpicc.openmpi $(FLAGS) -o $@ $<

$(OUT)/overlap-%: $(SRC)/overlap.c | $(OUT)
	$(FOR_TARGET) mpicc.$* $(FLAGS) -o $@ $<

$(OUT):
	mkdir -p $@
