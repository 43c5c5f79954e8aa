local t = require "support"
local test = t.tests(it, pending)

-- The packages hold build/gpulua, so a sanitized run would only repeat the plain one.
local in_checkout = t.read(t.root .. "/Makefile") ~= nil and not t.sanitized
local root = t.shell("pwd -P", t.root).out:sub(1, -2)

local function succeeds(command, folder) return t.ends(t.shell(command, folder), 0).out end

-- A copy of the checkout, with links to its binaries, and with an experiment that has its parts in sub-folders.
local function checkout()
  local copy = t.folder {
    ["lua/experiments/nested.lua"] = 'require "experiments.nested.deep.part"',
    ["lua/experiments/nested/deep/part.lua"] = 'print(gpu.kernel { file = "kernels/nested/deep/k.cu" }.name)',
    ["kernels/nested/deep/k.cu"] = "__global__ void deep_kernel() {}",
  }
  local parts = "cp -r Makefile README.md docs kernels lua scripts %s && mkdir %s/build && cp build/config.mk %s/build"
  local links = ' && for f in gpulua inject lua papi libraries; do '
    .. '[ ! -e build/$f ] || ln -s "$PWD/build/$f" %s/build; done'
  succeeds(((parts .. links):gsub("%%s", t.quote(copy))), root)
  return copy
end

local function package_as(form, folder)
  local made = t.shell(("scripts/package %s %s %s"):format(form, t.quote(folder), gpu.version), checkout())
  assert.is_nil(t.ends(made, 0).err:match("No licence text.*"))
end

-- From another folder, with nothing of the checkout in use.
local function works(prefix)
  local program = t.quote(prefix .. "/bin/gpulua")
  local run = ("env -u LUA_PATH GPULUA_CACHE= HOME=/proc GPULUA_DEVICE=%s %s "):format(t.device.id, program)
  t.contains(succeeds(run .. "experiments/stream.lua --size 1MiB"), "nosync", "copy")
  t.contains(succeeds(run .. "experiments/bandwidth.lua --size 1MiB --axis block=256"), "triad")
  t.contains(succeeds("echo 'help(gpu.plot)' | " .. run .. "-i"), "gpu.plot(rows")
  t.contains(succeeds(run .. "experiments/nested.lua"), "deep_kernel")
  t.ends(t.shell("CUDA_VISIBLE_DEVICES= " .. t.quote(prefix .. "/bin/gpu_stream")), 1, "gpulua: --device all")
  local results = t.folder { ["r.jsonl"] = t.results { { {}, { median = 1 } } } }
  succeeds(run .. "report r.jsonl --out r.html", results)
  t.contains(t.read(results .. "/r.html"), t.read(root .. "/lua/gpulua/views/html/report.js"), "#tip {")
  local used = succeeds(run .. [[-e 'print(package.path, io.open("/proc/self/maps"):read("a"))']])
  if t.toolkit then
    local injected = succeeds(run .. "profile sh -c 'ls \"$CUDA_INJECTION64_PATH\" \"$NVTX_INJECTION64_PATH\"'")
    t.contains(injected, "/lib/gpulua/lib/inject/libgpulua-inject.so", "/lib/gpulua/lib/inject/libgpulua-nvtx.so")
    local recording = run .. "record --out " .. t.quote(t.folder()) .. " sh -c 'ls \"$CUDA_INJECTION64_PATH\"'; true"
    t.contains(succeeds(recording), "/lib/gpulua/lib/inject/libgpulua-record.so")
  end
  assert.is_nil(used:find(root .. "/", 1, true), used)
  assert.is_nil(succeeds("readelf -d " .. program):find("RPATH[^\n]*[[:]/"))
  for _, file in ipairs { "bash-completion/completions/gpulua", "gpulua/stubs/gpulua.lua", "doc/gpulua/docs/api.md" } do
    assert.is_truthy(t.read(prefix .. "/share/" .. file), file)
  end
  succeeds("ls share/man/man1/gpulua.1*", prefix)
  assert.equal("", succeeds("find . ! -type l ! -perm -444", prefix))
  return used
end

describe("the packages", function()
  test("install under a prefix, and uninstall without touching other files #slow", function()
    local folder, copy = t.folder(), checkout()
    local prefix, make = folder .. "/my prefix", ("make -o all DESTDIR=%s PREFIX='/my prefix' "):format(t.quote(folder))
    succeeds("umask 077; " .. make .. "install-built", copy)
    t.write(prefix .. "/lib/gpulua/lua/experiments/mine.lua", "-- Mine.")
    succeeds(make .. "install-built", copy)
    works(prefix)
    succeeds(make .. "uninstall", copy)
    assert.equal("./lib/gpulua/lua/experiments/mine.lua\n", succeeds("find . ! -type d", prefix))
    t.ends(t.shell(make .. "uninstall", copy), 2, "is not installed in")
    for _, place in ipairs { "PREFIX='~'", "DESTDIR='~' PREFIX=" } do
      t.ends(t.shell("HOME=/proc make -o all uninstall " .. place, copy), 2, "is not installed in /proc;")
    end
  end, in_checkout, "a checkout and the plain binary")

  test("leave SuperBench's own gpu_stream as it is", function()
    local prefix = t.folder { ["bin/gpu_stream"] = "theirs" }
    t.contains(t.ends(t.shell("scripts/package install " .. t.quote(prefix), root), 0).err, "is not gpulua's")
    succeeds("scripts/package uninstall " .. t.quote(prefix), root)
    assert.equal("theirs", t.read(prefix .. "/bin/gpu_stream"))
  end, in_checkout, "a checkout and the plain binary")

  test("include a tarball that runs from any folder, with its own libraries #slow", function()
    local folder = t.folder()
    package_as("dist", folder)
    succeeds("tar -xzf gpulua-*.tar.gz && mv gpulua-*/ 'moved here'", folder)
    local used = works(folder .. "/moved here")
    for _, library in ipairs { "papi", "tbb", "jansson", "numa", "edit", "dw" } do
      t.contains(used, "moved here/lib/gpulua/lib/lib" .. library .. ".so")
    end
    t.contains(t.read(folder .. "/moved here/lib/gpulua/share/lua/argparse.lua"), "Permission is hereby granted")
    local texts = succeeds("cat */*", folder .. "/moved here/lib/gpulua/licences")
    t.contains(texts, "University of Tennessee", "Hewlett", "Apache License", "Petri Lehtinen", "GNU GENERAL PUBLIC")
  end, in_checkout, "a checkout and the plain binary")

  test("include a Debian package that names what it needs #slow", function()
    local folder = t.folder()
    package_as("deb", folder)
    t.contains(succeeds("dpkg-deb --field *.deb Depends", folder), "libtbb", "libedit", "lua-argparse", "g++")
    succeeds("dpkg-deb --extract *.deb root", folder)
    works(folder .. "/root/usr")
  end, in_checkout and t.shell("command -v dpkg-shlibdeps").status == 0, "a checkout and dpkg-dev")
end)

describe("the tarball's check of symbols", function()
  -- A folder with a library, deep in it, that needs one version of another library's symbol.
  local function needing(version)
    local folder = t.folder {
      ["versions"] = version .. " { global: f; };",
      ["runtime.c"] = "void f(void) {}",
      ["user.c"] = "void f(void); void g(void) { f(); }",
      ["tree/lib/my inject/notes.txt"] = "GLIBC_2.99",
    }
    succeeds("cc -shared -nostdlib -fPIC -Wl,--version-script=versions -o runtime.so runtime.c", folder)
    succeeds("cc -shared -nostdlib -fPIC -o 'tree/lib/my inject/user.so' user.c ./runtime.so", folder)
    return t.shell("scripts/check-symbols " .. t.quote(folder .. "/tree"), root)
  end

  test("passes what RHEL 8 has, and names what it lacks #slow", function()
    for _, version in ipairs { "GLIBC_2.28", "GLIBC_2.3.4", "GLIBCXX_3.4.25" } do
      t.ends(needing(version), 0)
    end
    for _, version in ipairs { "GLIBC_2.29", "GLIBC_ABI_DT_RELR", "GLIBCXX_3.4.26", "CXXABI_1.3.12", "GCC_12.0.0" } do
      t.ends(needing(version), 1, "lib/my inject/user.so needs " .. version)
    end
    t.ends(t.shell("scripts/check-symbols " .. t.quote(t.folder()), root), 1, "has no ELF file")
  end, in_checkout, "a checkout and the plain binary")
end)

describe("bash completion", function()
  test("offers commands, experiments, flags, devices and files, and runs no script of the user's #slow", function()
    local folder =
      t.folder { ["my run.jsonl"] = "", ["my.lua"] = "gpu.options {} io.open('ran', 'w')", ["my.txt"] = "" }
    local function offers(line)
      local script = [[source "$1"; COMP_LINE="gpulua $3" COMP_POINT=999 COMP_WORDBREAKS=' =:'; _gpulua "$2"
        printf '%s\n' "${COMPREPLY[@]}" | sort | paste -sd,]]
      local words = { script, "bash", root .. "/scripts/completion.bash", t.binary, line }
      for i, word in ipairs(words) do
        words[i] = t.quote(word)
      end
      return succeeds("GPULUA_DEVICE=host bash -c " .. table.concat(words, " "), folder):sub(1, -2)
    end
    assert.equal("compare,concurrency,counters", offers "co")
    assert.equal("experiments/bandwidth.lua,experiments/bfield.lua", offers "--device host experiments/b")
    assert.same({ "devices,doctor", "--json", "--timeout" }, { offers "d", offers "devices -", offers "doctor --t" })
    assert.equal("my.lua", offers "-i my")
    assert.equal("--num_loops,--num_warm_up", offers "experiments/bandwidth.lua --nu")
    assert.same({ "bandwidth", "--num_loops" }, { offers "ba", offers "bandwidth --num_l" })
    assert.equal("--out,--overwrite", offers "my.lua --o")
    assert.equal("host", offers "my.lua --device=h")
    assert.equal("my run.jsonl", offers "report my")
    assert.equal("my run.jsonl", offers "report my\\ ")
    assert.same({ "-i", "" }, { offers "-i", offers "counters --chip " })
    assert.same({ "auto", "my.lua" }, { offers "my.lua --shard ", offers "--shard 0/2 my" })
    assert.same({ "merge", "my run.jsonl" }, { offers "me", offers "merge my" })
    assert.equal("--no-lines", offers "profile --no")
    assert.equal("", offers "profile -- ./solver --no")
    t.contains(offers "profile -- mkdi", "mkdir")
    assert.same({ "my run.jsonl", "commit,run" }, { offers "history my", offers "history a --by " })
    assert.equal("heatmap,histogram", offers "report a --kind h")
    assert.equal("--strict", offers "compare a b --s")
    assert.equal("higher", offers "compare a b --better h")
    assert.equal("--better", offers "report a --b")
    assert.is_nil(t.read(folder .. "/ran"))
    if t.knows_chips() then
      assert.equal("dram__bytes_read.sum", offers "counters --chip GH100 cuda:::dram__bytes_re")
    end
  end)
end)
