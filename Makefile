# make          builds build/gpulua
# make run      installs what is missing, builds, and runs the stream test
# make test     the same for the test suite (TESTS="buffer repl" picks specs or folders)
# make test-quick  the tests that are not tagged #slow, on the host device
# make test-slurm  shards and fleet checks against a one-node Slurm that it starts; needs root
# make sanitize the suite under ASan and UBSan
# make races    workers on shared objects, under ThreadSanitizer
# make soak     long runs of random calls under ASan and UBSan (SEED, CALLS), and of launches and streams
# make lint     formatting, static analysis and type checks
# make bench    gpulua side by side with C and its peers, on a GPU; make bench-details runs the other benchmarks
# make pack     a relocatable folder, build/pack, with the binary, its libraries and the tests
# make install  under PREFIX (/usr/local) and DESTDIR; make uninstall removes it
# make deb      a Debian package, in build/
# make dist     a relocatable tarball with its libraries, for glibc 2.28 and later, in build/
# make dist-native  the same from this machine's compiler and libraries, for its glibc and later

VERSION := 0.2.0
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
ifeq ($(origin LTO),undefined)
LTO := $(shell $(CC) -flto=auto -E -x c /dev/null >/dev/null 2>&1 && echo -flto=auto || echo -flto)
endif
# In parallel by default, unless several goals must go in order.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory

# Rewritten only when it changes, so that another toolkit or PAPI rebuilds everything.
# Installing keeps what was found for the build, since sudo would hide the variables that it was found by.
CONFIG := build/config.mk
KEPT := $(and $(filter install install-built uninstall,$(MAKECMDGOALS)),$(if $(CUDA_HOME)$(PAPI_DIR),,yes),$(wildcard build/gpulua),$(wildcard $(CONFIG)))
$(shell mkdir -p build && CUDA_HOME='$(CUDA_HOME)' PAPI_DIR='$(PAPI_DIR)' scripts/configure $(KEPT) >$(CONFIG).$$$$ && \
        { cmp -s $(CONFIG).$$$$ $(CONFIG) || mv $(CONFIG).$$$$ $(CONFIG); }; rm -f $(CONFIG).$$$$)
include $(CONFIG)

# Without the toolkit, each folder's no_cuda.c takes the place of its files in CUDA_SOURCES.
CUDA_SOURCES := $(filter-out %/no_cuda.c %/no_counters.c,$(wildcard src/backend/cuda/*.c src/backend/cuda/*/*.c src/cupti/*.c))\
                src/compile/tools/nvrtc.c \
                src/counters/instructions.c src/counters/range.c src/profile/nvtx.c
# Without CUPTI's range profiler, no_counters.c takes the place of these.
COUNTER_SOURCES := src/cupti/metrics.c src/cupti/range_profiler.c
SOURCES := $(filter-out src/modules/% src/inject/% src/record/% %/launch_calls.c $(if $(CUDA),%/no_cuda.c,$(CUDA_SOURCES)) \
                        $(if $(COUNTERS),%/no_counters.c,$(COUNTER_SOURCES)), \
                        $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c src/*/*.cpp))
INJECTED := $(if $(CUDA),$(addprefix build/inject/libgpulua-,inject.so nvtx.so record.so))
MODULES := $(if $(CUBLAS),build/lua/cublas.so) $(if $(ARGPARSE),build/lua/argparse.lua) $(INJECTED)
GENERATED := $(if $(CUDA),build/generated/cuda_attributes.inc build/generated/string)

WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow $(WERROR)
INCLUDES := -Isrc -Ikernels -Ibuild/generated $(PAPI_CFLAGS) $(LUA_CFLAGS) $(LIB_CFLAGS) $(CUDA_CFLAGS)
DEFINES := -D_GNU_SOURCE -DGPULUA_VERSION='"$(VERSION)"' -DGPULUA_CUDA_HOME='"$(CUDA)"' \
           -DGPULUA_CUDA_MAJOR='"$(CUDA_MAJOR)"' -DGPULUA_CUDA_VERSION='"$(CUDA_VERSION)"' $(if $(CUDA),-DGPULUA_CUDA) \
           $(if $(COUNTERS),-DGPULUA_COUNTERS)
C_FLAGS := -std=c11 $(WARNINGS) $(INCLUDES) $(DEFINES) -fno-plt -fno-strict-aliasing -fvisibility=hidden $(CPPFLAGS) $(CFLAGS)
# Generated headers are left out: one of them stands in for <string>.
CXX_FLAGS := -std=c++17 $(WARNINGS) -Isrc $(LIB_CFLAGS) $(CPPFLAGS) $(CXXFLAGS)
# -E lets C modules find a static Lua. An RPATH, unlike a RUNPATH, also serves the libraries of a packed folder's libraries.
# It names no absolute folder, which a packaged binary would go on trusting: libraries that are not the system's are
# reached by two links, build/papi and build/libraries.
LINK_FLAGS := -Wl,-E -Wl,--disable-new-dtags -Wl,-rpath,'$$ORIGIN/../lib:$$ORIGIN/papi:$$ORIGIN/libraries' $(LDFLAGS) $(PAPI_LIBS) \
              $(LUA_LIBS) $(LIB_LIBS) -ldl -lm -lrt -pthread
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: all run test test-quick test-slurm sanitize races soak lint lint-all format bench pack install install-built uninstall deb dist dist-portable dist-native clean test-parts bench-parts
.DELETE_ON_ERROR:

all: build/gpulua $(MODULES)
	@$(if $(CUBLAS),,rm -f build/lua/cublas.so)
	@$(if $(CUDA),,rm -rf build/inject)
	$(if $(HOST_ONLY),@echo "gpulua is built for the host device only: $(HOST_ONLY). Set CUDA_HOME to use GPUs.")
	$(if $(COUNTERS)$(HOST_ONLY),,@echo "gpulua is built without GPU counters: the CUDA Toolkit in $(CUDA) lacks CUPTI's range profiler, which came with 12.6.2.")

# $(1) is the binary and $(2) its extra flags.
define program
$(1): $$(SOURCES:%=$(1).objects/%.o)
	@echo "link $$@"
	@rm -f build/papi $$(if $$(PAPI_FOLDER),&& ln -s '$$(PAPI_FOLDER)' build/papi)
	@rm -f build/libraries $$(if $$(LIB_FOLDER),&& ln -s '$$(LIB_FOLDER)' build/libraries)
	@$$(CXX) $(2) -o $$@ $$^ $$(LINK_FLAGS)
$(1).objects/%.c.o: %.c Makefile $$(CONFIG) | $$(GENERATED)
	@mkdir -p $$(@D)
	@echo "cc   $$<"
	@$$(CC) $$(C_FLAGS) $(2) -MMD -MP -c -o $$@ $$<
$(1).objects/%.cpp.o: %.cpp Makefile $$(CONFIG)
	@mkdir -p $$(@D)
	@echo "c++  $$<"
	@$$(CXX) $$(CXX_FLAGS) $(2) -MMD -MP -c -o $$@ $$<
-include $$(SOURCES:%=$(1).objects/%.d) $(1).objects/tests/native/inject.c.d
endef
$(eval $(call program,build/gpulua,$$(LTO)))
$(eval $(call program,build/gpulua-test,-O1))
$(eval $(call program,build/gpulua-sanitized,$$(SANITIZE)))
$(eval $(call program,build/gpulua-races,-O1 -fsanitize=thread -Wno-tsan $$(UNWATCHED)))
# What TBB's headers inline would seem to race with the rest of TBB.
build/gpulua-races.objects/src/base/threads.cpp.o: UNWATCHED := -fno-sanitize=thread
# In these, tests can make the back end fail. --wrap needs real calls between objects, so they have no LTO.
build/gpulua-test build/gpulua-sanitized build/gpulua-races: %: %.objects/tests/native/inject.c.o
build/gpulua-test build/gpulua-sanitized build/gpulua-races: LINK_FLAGS += -Wl,--wrap=dispatch_enter,--wrap=process_open
build/gpulua-sanitized build/gpulua-races: %: %.objects/tests/native/shallow_dlopen.c.o
build/gpulua-races: build/gpulua-races.objects/tests/native/plain_longjmp.c.o

# A module links to a library of the toolkit's, as a user's own would.
comma := ,
CUDA_LINK := $(addprefix -L,$(CUDA_LIBRARIES)) \
             $(addprefix -Wl$(comma)-rpath$(comma),$(CUDA_LIBRARIES) /usr/local/cuda/lib64 /usr/local/cuda/lib)
MODULE = $(CC) $(C_FLAGS) -fvisibility=default -shared -fPIC -o $@ $(filter %.c,$^)

build/lua/cublas.so: src/modules/cublas.c $(CONFIG) | $(GENERATED)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(MODULE) $(CUDA_LINK) -lcublas

build/lua/argparse.lua: $(ARGPARSE)
	@install -D -m 644 $< $@

# These are loaded into other programs. They link only while they need no Lua, TBB, C++ or signal handlers.
INJECT_SOURCES := $(filter-out %/nvtx_tool.c,$(wildcard src/inject/*.c)) \
                  $(addprefix src/cupti/,activity.c correlation.c cupti.c driver_calls.c) \
                  $(addprefix src/profile/,kernel_log.c recorder.c tree.c) \
                  $(addprefix src/base/,files.c intervals.c memory.c once.c status.c toolkit.c)
build/inject/libgpulua-inject.so: $(INJECT_SOURCES)
build/inject/libgpulua-nvtx.so: src/inject/nvtx_tool.c src/base/memory.c
build/inject/libgpulua-record.so: $(wildcard src/record/*.[ch] src/backend/cuda/steps/*.[ch] src/backend/cuda/driver.[ch]) \
                                  src/compile/elf_symbols.c src/cupti/cupti.c src/cupti/launch_calls.c \
                                  $(addprefix src/base/,demangle.c files.c intervals.c memory.c once.c status.c toolkit.c)
# The demangler is linked in, since a program may need a newer C++ runtime than the system's.
build/inject/libgpulua-record.so: DEMANGLER := -Wl,--exclude-libs,ALL,-Bstatic -lstdc++ -Wl,-Bdynamic
$(INJECTED): $(wildcard src/inject/*.h src/cupti/*.h src/profile/*.h src/base/*.h) Makefile $(CONFIG) | $(GENERATED)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CC) $(C_FLAGS) $(LTO) -shared -fPIC -Wl,--no-undefined,-z,nodelete $(LDFLAGS) -o $@ $(filter %.c,$^) $(DEMANGLER) -ldl -pthread

build/generated/cuda_attributes.inc: $(CONFIG)
	@mkdir -p $(@D)
	@awk '$$1 ~ /^CU_DEVICE_ATTRIBUTE_/ && $$2 == "=" { printf "{\"%s\", %s},\n", tolower(substr($$1, 21)), $$1 }' \
	    $(CUDA_INCLUDE)/cuda.h >$@

# cupti_profiler_host.h includes <string> and uses nothing of it. An empty one lets it compile as C.
build/generated/string:
	@mkdir -p $(@D)
	@touch $@

TEST_PARTS := build/tests/probe.so build/tests/terminal.so build/tests/library.so build/tests/killer.so $(if $(CUDART),build/tests/bytes.so) \
              build/tests/no_numa.so \
              $(if $(CUDA),build/tests/refusing/lib/libcupti.so.$(CUDA_MAJOR) build/tests/nvtx_tool.so \
                           build/tests/pretend/libcuda.so.1 build/tests/traced/libcuda.so.1 \
                           build/tests/recorded/libcuda.so.1 build/tests/other/libcuda.so.1 \
                           build/tests/instrumenting/libcuda.so.1 \
                           build/tests/newer/lib/libcupti.so.$(CUDA_MAJOR)) \
              build/tests/replay_rule.so build/tests/hiding.so build/tests/rapl.so build/tests/old/libcuda.so.1 \
              build/tests/broken/libcuda.so.1 build/tests/listing/libcuda.so.1 build/tests/throttled/lib/libnvidia-ml.so.1
test-parts: $(TEST_PARTS)

build/tests/probe.so: tests/native/probe.c
build/tests/killer.so: tests/native/killer.c
build/tests/library.so: tests/native/library.c
build/tests/bytes.so: tests/native/bytes.c
build/tests/bytes.so: PART_LIBS := $(CUDA_LINK) -lcudart
build/tests/terminal.so: tests/native/terminal.c
build/tests/nvtx_tool.so: tests/native/nvtx_tool.c
build/tests/broken/libcuda.so.1: tests/native/broken_driver.c
build/tests/old/libcuda.so.1: tests/native/old_driver.c
PRETEND_DRIVER := tests/native/pretend_driver.c tests/native/pretend.h $(wildcard kernels/runtime/*.h)
build/tests/pretend/libcuda.so.1: $(PRETEND_DRIVER)
build/tests/traced/libcuda.so.1: tests/native/traced_driver.c tests/native/traced_cupti.c tests/native/traced_runtime.c \
                                 tests/native/traced.h
build/tests/recorded/libcuda.so.1: $(wildcard tests/native/recorded_*.[ch]) tests/native/traced.h \
                                   $(PRETEND_DRIVER) tests/native/traced_cupti.c src/compile/elf_symbols.c \
                                   src/base/intervals.c src/base/memory.c
build/tests/traced/libcuda.so.1 build/tests/recorded/libcuda.so.1: PART_LIBS := -Wl,-soname,libcuda.so.1 -ldl -lm -pthread
build/tests/hiding.so: tests/native/hiding.c
build/tests/no_numa.so: tests/native/no_numa.c
build/tests/listing/libcuda.so.1: tests/native/listing_driver.c
build/tests/throttled/lib/libnvidia-ml.so.1: tests/native/throttled_nvml.c tests/native/stand_in_energy.h
build/tests/rapl.so: tests/native/rapl.c tests/native/stand_in_energy.h
build/tests/refusing/lib/libcupti.so.$(CUDA_MAJOR): tests/native/refusing_cupti.c src/cupti/cupti.h
build/tests/newer/lib/libcupti.so.$(CUDA_MAJOR): tests/native/newer_cupti.c tests/native/refusing_cupti.c src/cupti/cupti.h
build/tests/other/libcuda.so.1: tests/native/other_driver.c $(PRETEND_DRIVER)
build/tests/instrumenting/libcuda.so.1: tests/native/instrumenting_driver.c $(PRETEND_DRIVER) src/cupti/cupti.h
build/tests/replay_rule.so: tests/native/replay_rule.c $(addprefix src/measure/statistics/,stopping_rule.c stats.c) \
                            src/base/memory.c src/bind/args/stack.c
build/tests/replay_rule.so: PART_LIBS := -Wl,-Bsymbolic -lm
build/tests/race.so: tests/native/race.c
build/tests/race.so: PART_LIBS := -fsanitize=thread
$(TEST_PARTS) build/tests/race.so: $(CONFIG) | $(GENERATED)
	@mkdir -p $(@D)
	@$(MODULE) $(PART_LIBS)

include scripts/bench/rules.mk

# Each of these installs first and then starts make again, which finds what was installed. In `make -j all test` it waits for
# `all`, or two makes would write the same files.
run test test-quick test-slurm sanitize races soak lint pack deb dist dist-native: | $(filter all install test-parts bench-parts,$(MAKECMDGOALS))

run:
	@scripts/install-deps build
	@$(MAKE) all
	build/gpulua experiments/stream.lua

test test-quick test-slurm sanitize races soak: export GPULUA_CACHE := $(CURDIR)/build/cache
test test-quick sanitize soak: export PATH := $(PATH):$(CURDIR)/.deps/nvdisasm/bin
sanitize soak: export LSAN_OPTIONS := suppressions="$(CURDIR)/tests/leaks.supp":print_suppressions=0
# CUDA needs the shadow gap, and both sanitizers misjudge the thread-local storage of the host device's kernels.
sanitize soak: export ASAN_OPTIONS := protect_shadow_gap=0:intercept_tls_get_addr=0
races: export TSAN_OPTIONS := suppressions="$(CURDIR)/tests/races.supp":halt_on_error=1:intercept_tls_get_addr=0

test-quick: export GPULUA_DEVICE := host
test-quick: BUSTED := -- --exclude-tags=slow
test test-quick:
	@scripts/install-deps build test
	@$(MAKE) all build/gpulua-test test-parts
	build/gpulua tests/run.lua $(TESTS) $(BUSTED)

test-slurm:
	@scripts/install-deps build test slurm
	@$(MAKE) all test-parts
	scripts/with-slurm build/gpulua --device host tests/run.lua tests/slurm.lua

sanitize:
	@scripts/install-deps build test
	@$(MAKE) build/gpulua-sanitized $(MODULES) test-parts
	build/gpulua-sanitized tests/run.lua $(TESTS)

races:
	@scripts/install-deps build test
	@$(MAKE) build/gpulua-races build/tests/race.so test-parts
	build/gpulua-races --device host tests/run.lua tests/races.lua shared_objects parallel

SEED ?= 1
CALLS ?= 1000000
soak:
	@scripts/install-deps build test
	@$(MAKE) all build/gpulua-sanitized test-parts
	for workers in 0 4; do \
	    timeout 3600 build/gpulua-sanitized tests/stress/misuse.lua --seed $(SEED) --calls $(CALLS) --workers $$workers \
	        >/dev/null || exit; \
	done
	build/gpulua tests/stress/steady.lua

lint:
	@scripts/install-deps build lint
	@$(MAKE) lint-all

lint-all: $(GENERATED)
	@scripts/lint $(filter-out -fno-plt,$(C_FLAGS))

format:
	@scripts/lint --format

pack:
	@scripts/install-deps build test
	@$(MAKE) all build/gpulua-test test-parts $(if $(COUNTERS),bench-parts)
	@scripts/pack build/pack

# Some shells pass on the ~ of PREFIX=~/.local as it is.
home = $(if $(filter ~ ~/%,$(firstword $(1))),$(patsubst ~%,$$HOME%,$(1)),$(1))
PLACE = "$(call home,$(DESTDIR))$(call home,$(PREFIX))"

install: | $(filter all test-parts bench-parts,$(MAKECMDGOALS))
	@scripts/install-deps $(if $(KEPT),papi,build)
	@$(MAKE) install-built

install-built: all
	@scripts/package install $(PLACE)

uninstall:
	@scripts/package uninstall $(PLACE)

deb:
	@scripts/install-deps build deb
	@$(MAKE) all
	@scripts/package deb build $(VERSION)

dist:
	@$(MAKE) $$(scripts/conda-forge && echo dist-portable || echo dist-native)

dist-portable:
	@scripts/install-deps portable
	@scripts/portable build $(VERSION)

dist-native:
	@scripts/install-deps build
	@$(MAKE) all
	@scripts/package dist build $(VERSION)
	@echo "It needs this machine's $$(getconf GNU_LIBC_VERSION) or later. With micromamba or conda, make dist makes one for glibc 2.28."

clean:
	rm -rf build
