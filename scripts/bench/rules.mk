# The baselines call NVIDIA's libraries directly, as a C program would.
BENCH_LIBS := -L$(CUDA)/lib64/stubs -L$(CUDA)/lib/stubs -lcuda
bench-parts: build/bench/baseline.so build/bench/make_context

build/bench/baseline.so: scripts/bench/baseline.c $(CONFIG) | $(GENERATED)
	@mkdir -p $(@D)
	@$(MODULE) $(BENCH_LIBS) \
	    $(foreach folder,lib64 lib extras/CUPTI/lib64,-L$(CUDA)/$(folder) -Wl,-rpath,$(CUDA)/$(folder)) -lcupti

build/bench/make_context: scripts/bench/make_context.c $(CONFIG)
	@mkdir -p $(@D)
	@$(CC) $(C_FLAGS) -o $@ $< $(BENCH_LIBS)

bench:
	$(if $(HOST_ONLY),$(error The benchmark needs CUDA: $(HOST_ONLY)))
	@scripts/install-deps build
	@$(MAKE) all bench-parts
	build/gpulua --device cuda:0 scripts/bench/overhead.lua
	build/gpulua --device cuda:0 scripts/bench/sweep.lua
	build/gpulua --device cuda:0 scripts/bench/timers.lua
	build/gpulua --device cuda:0 scripts/bench/reruns.lua
	build/gpulua --device cuda:0 scripts/bench/flows.lua
	build/gpulua --device cuda:0 scripts/bench/profiler.lua
	build/gpulua --device cuda:0 scripts/bench/copies.lua
	bash -c 'time build/gpulua --device cuda:0 scripts/bench/points.lua >/dev/null'
	build/gpulua --device host scripts/bench/fleet.lua
