# A thin front for CMake, Kbuild and the test rig. `make help` prints the lines that start with ##.
## make [TARGET] [SETTING=VALUE...]
##
##   all          the commands, the LWK and the module (the default)
##   run          boot a guest and the LWK, and run an OpenMP and an MPI program
##   test         unit, host and guest tests
##   test-site    tests of installing, the packages, launchers and other machines (long)
##   conformance  all workloads, kselftest, stress-ng and fabtests under mcexec (long)
##   soak         kills, races and fuzzing beside real workloads, for 30 minutes or more
##   bench        measure the LWK against default and tuned Linux (long)
##   lint         clang-format, clang-tidy, shellcheck, flake8, mypy and sparse
##   module       the Linux module, and the image that it knows
##   workloads    the programs that the workloads run
##   install      install under DESTDIR and PREFIX, with the module for the running kernel
##   deb          Debian packages, in deb/ of the build folder
##   rpm          RPM packages, in rpm/ of the build folder
##   clean        remove the build folder
##
##   ARCH         x86_64 or arm64 (this machine's). An x86-64 machine can build for arm64, and emulate it.
##   BUILD        the build folder (build, or build/ARCH for another machine's)
##   PARTS        build only these folders, joined by semicolons, and no module
##   CARD         with 1, run boots a card, and one MPI job has ranks there and on the host
##   KERNELS      the guest kernels to build for and test on (6.1 6.12 latest; none for install)
##   JOBS         compilers or linters at once (one for each CPU)
##   TESTS        run only these tests: see test/run --help
##   BENCH        rows and options for the benchmarks: see test/bench/run --help
##   LINT_PATHS   lint only these files and folders
##   PREFIX       where Nagi will be installed (/usr/local)
host_arch := $(patsubst aarch64,arm64,$(shell uname -m))
ARCH := $(host_arch)
cross := $(filter-out $(host_arch),$(ARCH))
BUILD ?= build$(addprefix /,$(cross))
KERNELS ?= $(if $(filter-out install,$(or $(MAKECMDGOALS),all)),6.1 6.12 latest)
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local

override BUILD := $(abspath $(BUILD))
export NAGI_BUILD := $(BUILD)
export NAGI_ARCH := $(ARCH)
MAKEFLAGS += --no-print-directory

site_lists := ./debian/packages.txt ./packaging/packages.txt ./test/site/packages.txt
all_lists := $(filter-out $(site_lists),$(shell find . -path ./build -prune -o -name packages.txt -print))
long_lists := $(addsuffix /packages.txt,./test/bench ./test/suites/everyday ./test/workloads/long)
rig_lists := $(long_lists) $(addsuffix /packages.txt,./scripts ./test ./test/suites ./test/workloads)
host_lists := ./packages.txt $(addsuffix /packages.txt,./scripts ./test/fuzz ./test/machine ./test/models)
part_lists := $(if $(PARTS),$(shell find $(addprefix ./,$(subst ;, ,$(PARTS))) -name packages.txt),$(all_lists))
running := $(if $(cross),,$(if $(wildcard /lib/modules/$(shell uname -r)/build/Makefile),running))
for_64k := $(filter %-64k install 65536,$(KERNELS) $(MAKECMDGOALS) $(shell getconf PAGESIZE))
usual_kernel := $(or $(filter 6.12,$(KERNELS)),$(lastword $(KERNELS)))
other_kernels := $(filter-out $(usual_kernel),$(KERNELS))
demo_card := --card 2,1024
with_card := $(filter-out 0,$(CARD))
run_tests := test/run $(addprefix --kernel ,$(KERNELS))

# $(call provide,LISTS): their packages are installed, or for another architecture added to its root.
ifeq ($(cross),)
provide = scripts/install-packages $(1)
else
provide = scripts/install-packages packages.txt scripts/cross/host.txt $(if $(PARTS),,scripts/cross/host-tests.txt) && \
    scripts/grow-root $(filter-out $(host_lists),$(1))
toolchain = --toolchain cmake/cross-$(ARCH).cmake -DCMAKE_SYSROOT="$$(realpath $(BUILD)/root)"
endif

# On x86-64, `make test` and `make lint` take in as much of the port to arm64 as one boot needs.
ifeq ($(ARCH),x86_64)
port = $(MAKE) ARCH=arm64 BUILD=$(BUILD)/arm64 PARTS='kernel;ihk;mcexec;test/vm.d;test/models' KERNELS=$(usual_kernel)
else
port = true
endif

.NOTPARALLEL:
.PHONY: all run test test-site conformance soak bench lint module workloads install deb rpm clean help
.PHONY: build-packages test-packages all-packages configure programs test-programs linux kselftest-sample fabtests-sample
.PHONY: one-boot lint-port native herd

all: programs $(if $(PARTS),,module)

run: programs
	@$(MAKE) module KERNELS=$(usual_kernel)
	@$(call provide,test/packages.txt)
	@$(MAKE) -s -C test/workloads demo
	@test/vm --kernel $(usual_kernel) --timeout 900 $(if $(with_card),$(demo_card)) -- \
	    scripts/demo $(if $(with_card),--card) </dev/null

# The downloads run beside the compilers. No package is installed meanwhile, for that could replace one of them.
test-programs: test-packages configure
	@{ $(MAKE) linux herd kselftest-sample $(if $(cross),,fabtests-sample) && $(port) linux; } & \
	    ninja -C $(BUILD) -j$(JOBS) all $(if $(cross),,unit-tests) bench-counter bench-measure; \
	    status=$$?; wait $$! && exit $$status
	@$(MAKE) all
	@$(MAKE) -s -C test/workloads
	@$(port) one-boot

one-boot: module
	@ninja -C $(BUILD) -j$(JOBS) mcreboot mcstop mcexec give-way scenes

test: test-programs
	@$(run_tests) $(or $(TESTS),--quick)

test-site: all-packages all workloads kselftest-sample $(if $(cross),,deb)
ifeq ($(cross),)
	@scripts/install-packages $(site_lists)
	@$(if $(filter x86_64,$(ARCH)),ninja -C $(BUILD) -j$(JOBS) bench-card)
	@$(run_tests) --jobs 1 $(or $(TESTS),test/site/*.t test/site/host/*.t)
else
	@scripts/install-packages scripts/cross/host-site.txt && scripts/grow-root scripts/cross/root-site.txt
	@$(run_tests) --jobs 1 $(or $(TESTS),$(shell grep -l '^# arch: $(ARCH)' test/site/*.t test/site/host/*.t))
endif
	@$(if $(TESTS),,$(if $(other_kernels),test/run $(addprefix --kernel ,$(other_kernels)) guest))
	@$(if $(TESTS),,$(if $(filter arm64,$(ARCH)),$(MAKE) module KERNELS=6.12-64k && \
	    test/run --kernel 6.12-64k test/site/pages-64k.t))

conformance: all-packages all workloads
	@test/suites/build-kselftest.sh
	@test/suites/build-fabtests.sh
	@$(run_tests) --jobs 1 $(or $(TESTS),$(filter-out %/soak.t,$(wildcard test/suites/*.t)))

soak: all-packages all workloads
	@$(if $(cross),,ninja -C $(BUILD) -j$(JOBS) unit-tests)
	@FUZZ_SECONDS=60 MODEL_CALLS=2 $(run_tests) host/fuzz host/models test/suites/soak.t
	@$(if $(filter x86_64,$(ARCH)),NAGI_ROUNDS=20 $(run_tests) host/machine)

bench: all-packages all workloads
	@ninja -C $(BUILD) -j$(JOBS) bench-programs
	@test/bench/run --kernel $(usual_kernel) $(BENCH)

# Debian's Kbuild for the latest kernel cannot run sparse.
lint: test-packages programs $(if $(PARTS),,module)
	@scripts/install-packages scripts/packages.txt
	@scripts/lint --jobs $(JOBS) $(if $(PARTS),,$(addprefix --kernel ,$(filter-out latest,$(KERNELS)))) $(LINT_PATHS)
	@$(if $(PARTS)$(LINT_PATHS),,$(port) lint-port)

lint-port: one-boot
	@scripts/lint --jobs $(JOBS) $(addprefix --kernel ,$(filter-out latest,$(KERNELS))) arch/$(ARCH)

# The module holds the digest of the image.
module: configure linux
	@ninja -C $(BUILD) -j$(JOBS) nagi.img $(if $(for_64k),pages-64k)
	@for kernel in $(KERNELS) $(running); do scripts/build-module $$kernel -j$(JOBS) || exit; done

workloads:
	@$(call provide,test/workloads/packages.txt test/workloads/long/packages.txt)
	@$(MAKE) -s -C test/workloads

install: $(if $(DESTDIR),,native) all
	@DESTDIR='$(DESTDIR)' cmake --install $(BUILD)
	@test -n '$(running)$(KERNELS)' || \
	    echo "No module was built, for lack of the headers of Linux $$(uname -r): see docs/installing.md" >&2

deb: native build-packages
	@scripts/install-packages debian/packages.txt
	@scripts/build-deb --jobs=$(JOBS)

rpm: native build-packages
	@scripts/install-packages packaging/packages.txt
	@scripts/build-rpm $(JOBS)

# A mistaken BUILD must not cost anyone their files.
clean:
	@test ! -e '$(BUILD)/.git' -a ! -e '$(BUILD)/CMakeLists.txt' && \
	    test ! -e '$(BUILD)' -o -e '$(BUILD)/generated/nagi_build_id.h' -o '$(BUILD)' = '$(CURDIR)/build' || \
	    { echo "$(BUILD) is not a build folder of Nagi's" >&2; exit 1; }
	rm -rf '$(BUILD)'

help:
	@sed -n 's/^## \?//p' Makefile

native:
	@test -z '$(cross)' || { echo "'make $(MAKECMDGOALS)' for $(ARCH) needs a machine of that architecture" >&2; exit 1; }

build-packages:
	@$(call provide,$(filter-out $(rig_lists),$(if $(cross),$(part_lists),$(all_lists))))

test-packages:
	@$(call provide,$(filter-out $(long_lists),$(all_lists)))
	@$(if $(filter x86_64,$(ARCH)),scripts/install-packages scripts/cross/host.txt)

all-packages:
	@$(call provide,$(all_lists))

configure: build-packages
	@test -f $(BUILD)/build.ninja && grep -qxF 'PARTS:STRING=$(PARTS)' $(BUILD)/CMakeCache.txt && \
	    grep -qxF 'CMAKE_INSTALL_PREFIX:PATH=$(PREFIX)' $(BUILD)/CMakeCache.txt || \
	    cmake -G Ninja -S . -B $(BUILD) -DPARTS='$(PARTS)' -DCMAKE_INSTALL_PREFIX='$(PREFIX)' $(toolchain) \
	        --log-level=WARNING

programs: configure
	@ninja -C $(BUILD) -j$(JOBS)

linux: build-packages
	@echo $(KERNELS) | xargs -r -n 1 -P 0 scripts/fetch-linux

herd:
	@test/models/fetch-herd >/dev/null

kselftest-sample:
	@test/suites/build-kselftest.sh --sample

fabtests-sample:
	@test/suites/build-fabtests.sh --sample
