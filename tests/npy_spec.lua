local t = require "support"
local test = t.tests(it, pending)

local function fixture(name)
  return t.root .. "/tests/fixtures/" .. name .. ".npy" -- written by NumPy
end

local function load(path) return t.own(gpu.load_npy(path)) end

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
    } do
      local saved = t.alloc(element, { 5, 1, 3 }):random(1):save_npy(path)
      assert.same({ 5, 1, 3 }, load(path):check(saved).shape)
    end
  end)

  test("pass through in chunks", function()
    local path = t.folder() .. "/large.npy"
    local saved = t.alloc("u32", 5e6):random(1):save_npy(path)
    assert.is_true(t.own(gpu.load_npy(path, { memory = "pinned" })):equals(saved))
  end)

  test("are refused before an element past the limit is laid out", function()
    local function with(descr)
      local header = ("{'descr': [%s], 'fortran_order': False, 'shape': (1,)}"):format(descr)
      return t.write(t.folder() .. "/a.npy", "\x93NUMPY\1\0" .. string.pack("<s2", header))
    end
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
    t.raises(function() t.alloc("u8", 1):save_npy("/dev/full") end, "No space left")
  end)
end)
