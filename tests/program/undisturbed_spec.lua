-- A profiled program runs as it would alone, and has a profile however it ends.
local programs = require "programs"
local t = require "support"
local test = t.tests(it, pending)

local function needs_toolkit(name, body) test(name, body, programs.toolkit(), "the CUDA Toolkit") end

local function command(words) return t.command(programs.on_device(words)) end

-- The limit is for a program that fails before it is ready.
local UNTIL_READY = "timeout 60 sh -c 'until [ -f ready ]; do sleep 0.02; done'"

describe("a profiled program", function()
  needs_toolkit("keeps its arguments, streams, descriptors, signal settings and status", function()
    local report = 'cat; printf "[%s]" "$@"; ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status'
      .. "; echo oops >&2; exit 7"
    local words = { "sh", "-c", report, "sh", "--out", "a b", "--", "-h", "" }
    local alone = t.shell("echo input | " .. t.command { binary = "env", "--default-signal=XFSZ", table.unpack(words) })
    local profiled = t.shell("echo input | " .. t.command {
      "profile", "--out", "r.jsonl", "--out", "r.csv", "--trace", "t.json", "--tau", "tau", table.unpack(words),
    }, t.folder())
    t.contains(alone.out, "input\n[--out][a b][--][-h][]0\n1\n")
    assert.same({ 7, alone.out }, { profiled.status, profiled.out })
    assert.equal("oops\ngpulua: sh made no GPU call.", profiled.err:match("^(.*call%.)[^\n]*\n$"))
  end)

  local ENDINGS = [[
static void on_signal(int number) { printf("got %d\n", number); exit(5); }
int main(int count, char **words) {
  start();
  for (int i = 0; i < 3; i++)
    LAUNCH("spin", 1000000);
  SYNC();
  if (!strcmp(words[1], "abort")) abort();
  if (!strcmp(words[1], "fault")) { LAUNCH("fault", 0); return cuCtxSynchronize() ? 4 : 0; }
  if (!strcmp(words[1], "kill")) { LAUNCH("other", 400000000); raise(SIGKILL); }
  if (!strcmp(words[1], "handle")) signal(atoi(words[2]), on_signal);
  LAUNCH("other", 1000);
  usleep(300000);
  fclose(fopen("ready", "w"));
  sleep(20);
}
]]

  needs_toolkit("has a profile after a crash, a kill or a fault, which says what is missing #slow", function()
    local folder = programs.build(ENDINGS)
    local crashed = t.ends(programs.profile(folder, { "./program", "abort" }), 134, "was killed by signal 6 (Aborted)")
    assert.is_nil(crashed.err:find("missing"), crashed.err)
    assert.same({ record = "end", status = 134, cut_short = true }, crashed.records[#crashed.records])
    local killed = t.ends(programs.profile(folder, { "--trace", "t.json", "./program", "kill" }), 137,
      "other [1 missing]")
    t.contains(killed.err, "missing: program (pid ", "so 1 operation left no record")
    assert.same({ "failed", "none of its 1 calls left a record" },
      { killed.rows.other.status, killed.rows.other.reason })
    t.contains(require("dkjson").encode((require("dkjson").decode(t.read(folder .. "/t.json")))), '"thread main"')
    local faulted = t.ends(programs.profile(folder, { "./program", "fault" }), 4, "had a kernel that faulted")
    local leaking = { "./program", "fault", stand_in = true, env = { DRIVER_FAILS = 721 } }
    t.ends(programs.profile(folder, leaking), 4, "had a kernel that faulted")
    for _, result in ipairs { crashed, killed, faulted } do
      assert.same({ 3, "ok" }, { result.rows.spin.values.calls, result.rows.spin.status }, result.err)
      assert.is_nil(result.rows.spin.values.missing)
    end
  end)

  needs_toolkit("gets the signals that gpulua is sent, and gpulua ends as it does #slow", function()
    local folder = programs.build(ENDINGS)
    local function signalled(signal, ...)
      local words = { "profile", "--overwrite", "--out", "r.jsonl", "./program", ... }
      local waiting = "rm -f ready; (" .. UNTIL_READY .. " && kill -%d $$) & exec %s"
      local pipe = io.popen(("cd %s; %s 2>&1"):format(t.quote(folder), waiting:format(signal, command(words))))
      local printed, _, how, number = pipe:read("a"), pipe:close()
      local rows = t.records(folder .. "/r.jsonl", "row")
      assert.same({ { 3, 1 }, { "ok", "ok" } }, { t.column(rows, "values.calls"), t.column(rows, "status") }, printed)
      return { how, number, printed:match("got %d+") }
    end
    assert.same({ "signal", 15 }, signalled(15, "wait"))
    assert.same({ "exit", 5, "got 2" }, signalled(2, "handle", "2"))
    assert.same({ "exit", 5, "got 10" }, signalled(10, "handle", "10"))
  end)

  local COUNTS_SIGNALS = [[
static volatile int count;
static void on_signal(int number) { count++; }
int main(void) {
  signal(SIGTERM, on_signal);
  fclose(fopen("ready", "w"));
  while (!count) usleep(1000);
  for (int i = 0; i < 300; i++) usleep(1000);
  printf("%d\n", count);
}
]]

  needs_toolkit("gets a signal to its whole process group once #slow", function()
    local folder = programs.build(COUNTS_SIGNALS)
    local sending = "rm -f ready; setsid %s & " .. UNTIL_READY .. "; kill -TERM -$!; wait $!"
    for _ = 1, 5 do
      assert.equal("1\n", t.ends(t.shell(sending:format(command { "profile", "./program" }), folder), 0).out)
    end
  end)

  needs_toolkit("may call the driver from a signal handler's stack, and after its exit handlers have begun", function()
    local folder = programs.build [[
static CUdeviceptr data;
static char host[64], stack[1 << 20];
static void download(void) { cuMemcpyDtoH(host, data, sizeof host); }
static void on_signal(int number) { download(); exit(0); }
int main(void) {
  atexit(download);
  start();
  OK(cuMemAlloc(&data, sizeof host));
  sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
  sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGTERM);
}]]
    local values = t.ends(programs.profile(folder, { "./program", stand_in = true }), 0).rows.download.values
    assert.same({ 2, 128 }, { values.calls, values.bytes })
  end)

  needs_toolkit("loses nothing in a forked worker that ends by _exit #slow", function()
    local folder = programs.build [[
int main(void) {
  if (fork())
    return wait(NULL) < 0;
  start();
  for (int i = 0; i < 3000; i++) { LAUNCH("spin", 1000); SYNC(); }
  _exit(0);
}]]
    local result = t.ends(programs.profile(folder), 0)
    assert.equal(3000, result.rows.spin.values.calls)
    assert.is_nil(result.err:find("missing"), result.err)
  end)

  needs_toolkit("says so if a graph's last kernels have no record", function()
    local folder = programs.build [[
int main(int count, char **words) {
  start();
  CUstream stream; CUgraph graph; CUgraphExec executable;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < 3; i++) LAUNCH_ON(stream, find("spin"), 1, 50000000);
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiate(&executable, graph, 0));
  for (int i = 0; i < 2; i++) { SYNC(); OK(cuGraphLaunch(executable, stream)); }
  if (count > 1) _exit(0);
}]]
    local exited = t.ends(programs.profile(folder, { "./program", stand_in = true }), 0)
    t.contains(exited.err, "exited with work still queued, so 3 operations left no record")
    local killed = t.ends(programs.profile(folder, { "./program", "at once" }), 0)
    t.contains(killed.err, "so its last work may have left no record")
    assert.is_true(killed.records[#killed.records].cut_short)
  end)

  needs_toolkit("gives each thread, child process and rank its share #slow", function()
    local folder = programs.build [[
static void *work(void *unused) {
  pthread_setname_np(pthread_self(), "helper");
  OK(cuCtxSetCurrent(context));
  for (int i = 0; i < 1000; i++)
    LAUNCH("other", 1000);
  return NULL;
}
int main(void) {
  start();
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    pthread_create(&threads[i], NULL, work, NULL);
  LAUNCH("spin", 1000000);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  SYNC();
  if (fork() == 0) { nvtxRangePushA("in a child"); _exit(0); }
  wait(NULL);
}]]
    local result = t.ends(programs.profile(folder, { "--tau", "tau", "sh", "-c", "./program; ./program" }), 0)
    assert.same({ 4000, 2 }, { result.rows.other.values.calls, result.rows.spin.values.calls })
    assert.equal(2, select(2, result.err:gsub(" 2001 +program %(pid %d+%)\n", "")), result.err)
    assert.equal(4, select(2, result.err:gsub(" 1000 +thread %d %(helper%)\n", "")), result.err)
    assert.is_nil(result.err:find("in a child") or result.err:find("gpulua: "), result.err)
    local files = "profile.0.0.0 profile.0.0.1 profile.0.0.2 profile.1.0.0 profile.1.0.1 profile.1.0.2\n"
    assert.equal(files, t.shell("echo *", folder .. "/tau").out)
    local launcher = "for r in 1 0; do PMI_RANK=$r PMI_SIZE=3 CUDA_VISIBLE_DEVICES=$r ./program & done; wait"
    result = t.ends(programs.profile(folder, { "sh", "-c", launcher, stand_in = true }), 0)
    t.contains(result.err, "program (rank 1, pid ", "spin [rank 0]", "only 2 of 3 ranks")
    local places = {}
    for _, row in ipairs(t.records(folder .. "/r.jsonl", "row")) do
      places[("%s %d %s"):format(row.point.kernel, row.point.rank, row.device)] = row.values.calls
    end
    assert.same({ ["spin 0 cuda:0"] = 1, ["spin 1 cuda:1"] = 1, ["other 0 cuda:0"] = 2000, ["other 1 cuda:1"] = 2000 },
      places)
  end)

  local USES_CUPTI = [[
#include <cupti.h>
static int records;
static void give(uint8_t **buffer, size_t *size, size_t *count) { *buffer = malloc(*size = 1 << 20); *count = 0; }
static void take(CUcontext from, uint32_t stream, uint8_t *buffer, size_t size,
  size_t filled) { records += filled > 0; }
static void hear(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call) {}
int main(int count, char **words) {
  CUpti_SubscriberHandle subscriber;
  if (count > 1) OK(CUPTI(cuptiSubscribe)(&subscriber, hear, NULL));
  start();
  if (count == 1) OK(CUPTI(cuptiSubscribe)(&subscriber, hear, NULL) && MUST_SUBSCRIBE);
  OK(CUPTI(cuptiActivityRegisterCallbacks)(give, take));
  OK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  LAUNCH("spin", 1000);
  SYNC();
  OK(CUPTI(cuptiActivityFlushAll)(1));
  printf("records: %d\n", records);
}
]]

  needs_toolkit("runs on with its own records if it uses CUPTI, and is told why it has no profile #slow", function()
    local folders = ("-L%s/lib64 -L%s/extras/CUPTI/lib64 -isystem %s/extras/CUPTI/include ")
      :gsub("%%s", programs.toolkit())
    local real = t.on_gpu and ("-Wl,--no-as-needed -lcupti " .. folders:gsub("%-L", "-Wl,-rpath=")) or ""
    local linked = programs.build(USES_CUPTI, folders .. real .. " -DMUST_SUBSCRIBE=1 '-DCUPTI(f)=f'")
    local loading = " -DMUST_SUBSCRIBE=0 '-DCUPTI(f)=((__typeof__(f) *)dlsym(RTLD_DEFAULT, #f))'"
    local loaded = programs.build(USES_CUPTI, folders .. real .. loading)
    for _, case in ipairs {
      { linked, { "./program" }, "has no profile" },
      { loaded, { "./program", "first" }, "has no profile" },
      { loaded, { "./program" }, "lacks GPU times" },
    } do
      local result = t.ends(programs.profile(case[1], case[2]), 0, "records: 1")
      t.contains(result.err, case[3] .. ", because the program uses CUPTI itself")
      assert.is_true(result.records[#result.records].cut_short)
    end
  end)

  local LOOP = [[
int main(int count, char **words) {
  start();
  CUfunction spin = find("spin");
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < (round ? 300000 : 50000); i++)
      LAUNCH_ON(NULL, spin, 1, 1);
    SYNC();
    char command[64];
    sprintf(command, "grep VmRSS /proc/%d/status", getpid());
    OK(system(command));
  }
}
]]

  needs_toolkit("takes no more memory for more launches, and counts each #slow", function()
    local result = t.ends(programs.profile(programs.build(LOOP)), 0)
    local before, after = result.out:match("(%d+) kB\n.-(%d+) kB\n")
    assert.is_true(after - before < 4000, result.out)
    assert.equal(350000, result.rows.spin.values.calls)
    assert.is_nil(result.rows.spin.values.missing)
  end)

  needs_toolkit("runs on if there is no room for its profile, or no CUPTI", function()
    local folder = programs.build 'int main(void) { start(); LAUNCH("spin", 1000); SYNC(); puts("done"); }'
    local result =
      t.ends(programs.profile(folder, { "sh", "-c", "ulimit -f 100; ./program", stand_in = true }), 0, "done")
    t.contains(result.err, "a process has no profile, because it found no room in ")
    local broken = t.folder { ["lib/libcupti.so." .. t.toolkit:match("%d+")] = "no library" }
    result =
      t.ends(programs.profile(folder, { "env", "CUDA_HOME=" .. broken, "./program", stand_in = true }), 0, "done")
    t.contains(result.err, "has no profile, because cannot load ")
  end)

  needs_toolkit("cannot crash gpulua by damaging its profile's memory #slow", function()
    local folder = programs.build [[
int main(int count, char **words) {
  start();
  nvtxRangePushA("region");
  LAUNCH("spin", 1000);
  SYNC();
  char line[500];
  unsigned long *first = NULL;
  for (FILE *maps = fopen("/proc/self/maps", "r"); !first && fgets(line, sizeof line, maps);)
    first = strstr(line, "/process-") ? (unsigned long *)strtoul(line, NULL, 16) : NULL;
  srand(atoi(words[1]));
  for (unsigned long *word = first + 10000; word < first + 70000; word++)
    if (*word && rand() % 12 == 0)
      *word = rand() % 2 ? *word + 8 * (rand() % 40) : (unsigned long)rand() << (rand() % 40);
  _exit(0);
}]]
    for seed = 1, 25 do
      local result =
        t.ends(programs.profile(folder, { "--trace", "t.json", "--tau", "tau", "./program", seed, stand_in = true }), 0)
      assert.is_nil(result.err:find("%.lua:%d+:"), result.err)
    end
  end)
end)
