-- The files of a recording. tests/fixtures/recording1 has format 1, which later releases must open. Never edit it.
local manifest = require "gpulua.api.recording.manifest"
local native = require "gpulua.native"
local recordings = require "recordings"
local t = require "support"
local test, prints = recordings.tests(it, pending), recordings.prints

local FIXTURE = t.root .. "/tests/fixtures/recording1"
local FILES = { "manifest.json", "kernel.cubin", "before.zst", "after.zst" }

-- Returns a place whose "r" is a copy of one of the fixture's recordings, in which `edit` has changed a file.
local function copy(number, name, edit)
  local files = {}
  for _, each in ipairs(FILES) do
    local bytes = t.read(("%s/%d/%s"):format(FIXTURE, number, each))
    files["r/" .. each] = each ~= name and bytes or edit(bytes)
  end
  return { folder = t.folder(files), stand_in = t.device.compute_capability ~= "9.0" }
end

-- The same with other values in the manifest, and their checksum.
local function with_values(number, change)
  return copy(number, "manifest.json", function(text)
    local found = native.from_json(text)
    change(found)
    return manifest.encode(found)
  end)
end

local function refused(place, ...) t.ends(recordings.use(place, ""), 1, ...) end

local function flipped(bytes, at)
  return bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 1) .. bytes:sub(at + 1)
end

describe("a recording of format 1 #slow", function()
  test("opens whole, and replays", function()
    local code = ([[local folders = gpu.recordings(%q)
      local saxpy, walk, weigh = gpu.recording(folders[1]), gpu.recording(folders[2]), gpu.recording(folders[3])
      for _, each in ipairs { saxpy, walk, weigh } do each:check()() print(each.name, #each.buffers) end
      print(saxpy.args[4]:at(999), walk.args[2]:at(0), gpu.wrap(weigh.globals.total, "f32", 1):at(0))]]):format(FIXTURE)
    assert.equal("blas::saxpy<float> 2 walk 21 weigh 0 2098.0 210 131.0", prints(copy(1), code, false))
  end)

  test("reads the same after an editor has laid its manifest out anew", function()
    local place = copy(1, "manifest.json", function(text) return "\xEF\xBB\xBF" .. text:gsub("([,{])", "%1\r\n  ") end)
    assert.equal("2.0", prints(place, "print(old:check().args[2])"))
  end)

  test("is refused with the file named if that is missing, cut short or damaged", function()
    for _, name in ipairs(FILES) do
      refused(copy(1, name, function() end), "r/" .. name)
      refused(copy(1, name, function() return "" end), "r/" .. name)
      refused(copy(1, name, function(bytes) return bytes:sub(1, -3) end), "r/" .. name)
      for _, share in ipairs { 0.01, 0.3, 0.5, 0.99 } do
        refused(copy(1, name, function(bytes) return flipped(bytes, math.ceil(share * #bytes)) end), "r/" .. name)
      end
    end
    refused(copy(1, "manifest.json", function(text) return (text:gsub('"grid":%[4', '"grid":[2')) end), "been edited")
  end)

  test("is refused on another architecture, on the host, and in a later format", function()
    refused(with_values(1, function(found) found.compute_capability = "6.1" end), "another architecture", "6.1")
    t.ends(t.run { "-e", "gpu.recording 'r'", folder = copy(1).folder, device = "host" }, 1, "needs a CUDA device")
    local later = copy(1, "manifest.json", function(text) return (text:gsub('"format":1', '"format":2')) end)
    refused(later, "has recording format 2", "reads format 1")
  end)

  test("is refused where its addresses are taken", function()
    local code = [[local native = require "gpulua.native"
      local found = native.from_json(io.open "r/manifest.json":read "a")
      found.regions[#found.regions].address = tonumber(("%p"):format(native.hash))
      io.open("r/manifest.json", "w"):write(require "gpulua.api.recording.manifest".encode(found)):close()
      print(pcall(gpu.recording, "r")) print(#gpu.handles())]]
    t.contains(prints(copy(1), code, false), "are taken in this process 0")
  end)

  test("can have memory that reaches past the addresses of an earlier one", function()
    local code = [[local native, ctx, edge = require "gpulua.native", gpu.context(), 0x2b00 << 32
      ctx:alloc("u8", 40 << 20):close()
      native.reserve(ctx.device, { { edge - 64, 64 } })
      native.reserve(ctx.device, { { edge - 64, 128 } })
      local across, copy = native.allocate_at(ctx, edge - 64, 128, "device"):fill(3), ctx:alloc("u8", 128)
      print(copy:copy_from(across):at(0), copy:at(127), across:copy_from(copy:fill(2)):at(0), across:at(127))]]
    assert.equal("3 3 2 2", prints(copy(1), code, false))
  end)

  test("runs no code from its manifest, and takes no file's name from it", function()
    local place = copy(1, "manifest.json", function() return 'io.open("ran", "w") return { format = 1 }' end)
    refused(place, "is not a recording's manifest")
    assert.is_nil(t.read(place.folder .. "/ran"))
    refused(with_values(1, function(found) found.symbol = "../x\n" end), "its 'symbol' is missing or wrong")
  end)

  test("gives a clear error or a recording for any value in its manifest, and leaks nothing", function()
    local code = [[local native, manifest = require "gpulua.native", require "gpulua.api.recording.manifest"
      local text, count = io.open "r/manifest.json":read "a", 0
      local function try(path, new)
        local found = native.from_json(text)
        local holder = found
        for i = 1, #path - 1 do holder = holder[path[i] ] end
        holder[path[#path] ] = new
        io.open("r/manifest.json", "w"):write(manifest.encode(found)):close()
        local opened, result = pcall(gpu.recording, "r")
        local is_clear = opened or result:find "r[/: ]" and not (result:find "attempt to" or result:find "bad argument")
        assert(is_clear, table.concat(path, ".") .. ": " .. tostring(result))
        if opened then result:close() end
        assert(#gpu.handles() == 0, table.concat(path, "."))
        count = count + 1
      end
      local function visit(holder, ...)
        for key, value in pairs(holder) do
          local path = { ... }
          path[#path + 1] = key
          for _, new in ipairs { 0, -1, 1, 3, 4097, 1 << 40, math.maxinteger, 0.5, "", "00", "x", true, {}, { {} } } do
            try(path, new)
          end
          if type(value) == "table" then visit(value, table.unpack(path)) end
        end
      end
      visit(native.from_json(text))
      print(count)]]
    for _, number in ipairs { 1, 3 } do
      local place = copy(number)
      place.stand_in = true
      assert.is_true(tonumber(prints(place, code, false)) > 500)
    end
  end)

  test("keeps --resume from mixing its rows with another's", function()
    local place, sweep = copy(1), "local old = gpu.recording 'r' gpu.emit('s', {}, { n = #old.buffers })"
    local function resume()
      local words = { "-e", sweep, "--out", "s.jsonl", "--resume", folder = place.folder, stand_in = place.stand_in }
      return t.run(recordings.on_device(words))
    end
    t.ends(resume(), 0)
    t.shell(("cp %s/2/* r"):format(t.quote(FIXTURE)), place.folder)
    t.ends(resume(), 2, "manifest.json")
  end)
end)
