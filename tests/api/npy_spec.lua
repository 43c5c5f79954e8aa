local t = require "support"
local test = t.tests(it, pending)

local function fixture(name)
  return t.root .. "/tests/fixtures/" .. name .. ".npy" -- written by NumPy
end

local function load(path) return t.own(gpu.load_npy(path)) end

local function write(descr, count, data)
  local header = ("{'descr': [%s], 'fortran_order': False, 'shape': (%d,)}"):format(descr, count)
  return t.write(t.folder() .. "/a.npy", "\x93NUMPY\1\0" .. string.pack("<s2", header) .. data)
end

local function layout(struct) return { t.column(struct.fields, "offset"), struct.size } end

describe(".npy files", function()
  test("are written byte for byte as NumPy writes them", function()
    local path = t.folder() .. "/m.npy"
    t.alloc("f64", { 2, 3 }):set { 0, 1, 2, 3, 4, 5 }:save_npy(path)
    assert.equal(t.read(fixture("matrix")), t.read(path))
  end)

  test("load in the forms that NumPy saves", function()
    assert.same({ 2, 3 }, load(fixture("matrix")).shape)
    assert.same({ 9, 10, 11, 12, 13, 14 }, load(fixture("fortran")):get(9, 6))
    assert.same({ 1.5, -2, 30000001024 }, load(fixture("big_endian")):get())
    assert.same({ 0.3330078125 }, load(fixture("scalar")):get())
    assert.same({ 1, 0, 1 }, load(fixture("bool")):get())
    assert.same({ re = 3, im = -4 }, load(fixture("complex")):at(1))
    assert.same({ id = 5, x = 6.5, v = { 7, 8 } }, load(fixture("packed")):at(1))
    assert.same({ ["größe"] = 1, ['it\'s "x"\\\t'] = 2.5 }, load(fixture("latin1")):at(0))
  end)

  test("bring every type back", function()
    local inner = gpu.struct { { "it's", "u8" }, { "größe", "f32" } }
    local path = t.folder() .. "/a.npy"
    for _, element in ipairs {
      "i8",
      "u64",
      "f8e4m3",
      "f8e5m2",
      "f16",
      "bf16",
      "f32",
      gpu.struct { { "a", inner, 2 }, { "b", "f64" }, { "c", "i8" } },
      gpu.struct { { "a", "u8" }, { "b", "float4", 2 }, { "c", inner, alignas = 32 }, alignas = 128 },
      "double3",
    } do
      local saved = t.alloc(element, { 5, 1, 3 }):random(1):save_npy(path)
      assert.same({ 5, 1, 3 }, load(path):check(saved).shape)
    end
  end)

  test("keep their offsets and padding, so that a kernel reads them", function()
    local out = t.alloc("f32", 1)
    local kernel = t.kernel [[
      struct alignas(8) Tag { short kind; };
      struct alignas(64) Hit { int id; float4 at; Tag tags[2]; };
      __global__ void k(float *out, const Hit *hits) { *out = hits[1].at.y + hits[1].tags[1].kind; }]]
    for _, order in ipairs { "<", ">" } do
      local descr = "('id', '=i4'), ('', '|V12'), ('at', '=f4', (4,)), ('tags', [('kind', '=i2'), ('', '|V6')], (2,)), "
        .. "('', '|V16')"
      local record = string.pack(order .. "i4c12ffffi2c6i2c22", 1, "", 0, 2.5, 0, 0, 0, "", 300, "")
      local hits = load(write(descr:gsub("=", order), 2, ("\0"):rep(64) .. record))
      assert.same({ { 0, 16, 32 }, 64 }, layout(hits.type))
      assert.same({ { 0 }, 8 }, layout(hits.type.fields[3].type))
      kernel:launch(t.ONE, out:fill(0), hits)
      assert.equal(302.5, out:at(0))
    end
  end)

  test("whose fields no device can read in place are laid out as C does", function()
    local odd = load(write("('a', '<f8'), ('b', '|u1')", 2, string.pack("<dBdB", 1, 2, 3, 4)))
    assert.same({ { { 0, 8 }, 16 }, { a = 3, b = 4 } }, { layout(odd.type), odd:at(1) })
    local nested = load(write("('s', [('a', '|u1'), ('b', '<i2')]), ('c', '|u1')", 1, string.pack("<Bi2B", 1, 2, 3)))
    assert.same({ { { 0, 4 }, 6 }, { s = { a = 1, b = 2 }, c = 3 } }, { layout(nested.type), nested:at(0) })
    local vast = load(write("('a', '<i4'), ('', '|V1048576')", 1, string.pack("<i4c1048576", 5, "")))
    assert.same({ 4, { a = 5 } }, { vast.bytes, vast:at(0) })
    local packed = t.kernel "#pragma pack(1)\nstruct P { double a; unsigned char b; }; __global__ void k(P *) {}"
    t.raises(function() packed:launch(t.ONE, odd) end, "(9 bytes", "(16 bytes")
  end)

  test("pass through in chunks", function()
    local path = t.folder() .. "/large.npy"
    local saved = t.alloc("u32", 5e6):random(1):save_npy(path)
    assert.is_true(t.own(gpu.load_npy(path, { memory = "pinned" })):equals(saved))
  end)

  test("are refused before an element past the limit is laid out", function()
    local function with(descr) return write(descr, 1, "") end
    local fields = {}
    for i = 1, 1000 do
      fields[i] = ("('a%d', [('b', '|u1', (1048576,))])"):format(i)
    end
    t.raises(function() load(with(table.concat(fields, ","))) end, "1048576")
    t.raises(function() load(with "('a', '<i4'), ('', '|V9223372036854775807')") end, "the NumPy type '|V92")
  end)

  test("that are wrong are refused with the cause", function()
    local good = t.read(fixture("matrix"))
    local folder = t.folder {
      short = good:sub(1, -2),
      empty = "",
      zip = "PK\3\4....",
      header = good:gsub("'shape'", "'shape "),
      long = "\x93NUMPY\2\0\1\0\16\0",
      huge = good:gsub("%(2, 3%), }            ", "(2, 3000000000000), }"),
    }
    t.raises(function() load(folder .. "/short") end, "cut short", "48 bytes", "47")
    t.raises(function() load(folder .. "/huge") end, "cut short")
    t.raises(function() load(folder .. "/empty") end, "not a .npy file")
    t.raises(function() load(folder .. "/zip") end, ".npz")
    t.raises(function() load(folder .. "/header") end, "damaged header")
    t.raises(function() load(folder .. "/long") end, "header of 1048577 bytes", "the limit is 1048576")
    t.raises(function() load(folder .. "/absent") end, "No such file")
    t.raises(function() load(folder) end, "Is a directory")
    t.raises(function() load(fixture("text")) end, "'<U2'")
    t.raises(function() t.alloc(gpu.struct { { "\xE9", "u8" } }, 1):save_npy(folder .. "/latin") end, "names in UTF-8")
    assert.is_nil(t.read(folder .. "/latin"))
    t.raises(function() t.alloc("u8", 1):save_npy(folder .. "/a", { stream = 1 }) end, "takes only a path")
    t.raises(function() t.alloc("u8", 1):save_npy("/dev/full") end, "No space left")
  end)
end)
