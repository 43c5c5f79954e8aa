-- ctx:kernel, ctx:module and gpu.compile.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local request = require "gpulua.api.code.request"
local sources = require "gpulua.util.sources"

local kernels = {}

---Whether an image is as long as its header says. The driver takes no length, and would read past a short one's end.
---@param kind string
---@param image string
---@return boolean
function kernels.is_whole(kind, image)
  if kind == "fatbin" then
    return #image >= 16
      and image:find("^\x50\xED\x55\xBA") ~= nil
      and math.ult(string.unpack("<I2", image, 7) + string.unpack("<I8", image, 9) - 1, #image)
  elseif #image < 64 or not image:find("^\x7FELF\2") then
    return false
  end
  local programs, sections, _, _, program_size, program_count, section_size, section_count =
    string.unpack("<I8I8I4I2I2I2I2I2", image, 33)
  return not math.ult(#image, programs + program_size * program_count)
    and not math.ult(#image, sections + section_size * section_count)
end

---@param context gpulua.Context
---@param spec gpulua.Code
---@param kind "ptx"|"cubin"|"fatbin"
---@return gpulua.Module
local function load_precompiled(context, spec, kind)
  for _, key in ipairs { "defines", "options", "include", "arch", "compiler" } do
    if spec[key] ~= nil then
      check.fail("%s has no effect on %s, which is already compiled", key, spec.file)
    end
  end
  local path, image = request.read(spec)
  if context.device.kind == "host" then
    check.fail("%s is precompiled, and needs a CUDA device", path)
  elseif kind == "ptx" then
    image = check.or_fail(sources.text(image, spec.file))
  elseif not kernels.is_whole(kind, image) then
    check.fail("%s is not a %s, or is cut short", path, kind)
  end
  return native.load_module(context, spec.file, image)
end

---@param spec gpulua.Code
---@return "ptx"|"cubin"|"fatbin"|nil
local function precompiled_kind(spec)
  local extension = (spec.file or ""):lower():match("%.(%a+)$")
  return (extension == "ptx" or extension == "cubin" or extension == "fatbin") and extension or nil
end

---@param context gpulua.Context
---@param spec gpulua.Code
---@param names string[]? nil for every kernel that is not a template
---@return gpulua.Module
---@return string[]? names of its kernels, unless it is precompiled
local function load(context, spec, names)
  local kind = precompiled_kind(spec)
  if kind then
    return load_precompiled(context, spec, kind)
  end
  local native_arch = context.device.arch
  return native.compile_module(context, request.make(spec, native_arch and (spec.arch or native_arch), names))
end

---@param names string[]
---@return string[]
local function check_names(names)
  for _, name in ipairs(names) do
    if not name:find("^[%a_:]") or name:find("[;{}\n]") then
      check.fail("'%s' is not the name of a kernel", name)
    end
  end
  return names
end

---@param spec gpulua.ModuleSpec
---@return string[]?
local function listed_kernels(spec)
  return spec.kernels and check_names(check.list(spec.kernels, "string", "kernels"))
end

---@param context gpulua.Context
---@param spec gpulua.ModuleSpec
---@param surplus nil
---@return gpulua.Module
function kernels.module(context, spec, surplus)
  request.check(spec, surplus, "kernels")
  return (load(context, spec, listed_kernels(spec)))
end

---Returns the name of a source's one kernel, or fails. Overloads, whose names have parameters, do not count.
---@param names string[]
---@param file string
---@return string
local function only_kernel(names, file)
  local plain = {}
  for _, name in ipairs(names) do
    plain[#plain + 1] = not name:find("(", 1, true) and name or nil
  end
  if #names == 0 then
    check.fail('%s has no __global__ function, or only templates (name one, as in "k<float>")', file)
  elseif #plain ~= 1 then
    check.fail("name must say which kernel to take; %s has %s", file, table.concat(names, ", "))
  end
  return plain[1]
end

---@param context gpulua.Context
---@param spec gpulua.KernelSpec
---@param surplus nil
---@return gpulua.Kernel
function kernels.kernel(context, spec, surplus)
  request.check(spec, surplus, "name", "params")
  local name, is_precompiled = spec.name, precompiled_kind(spec)
  check.optional(name, "string", "name")
  local module <close>, names = load(context, spec, name and not is_precompiled and check_names { name } or nil)
  names = names or name and {} or native.kernel_names(module)
  return module:kernel(name or only_kernel(names, spec.file or "<source>"), { params = spec.params })
end

---@param spec gpulua.ModuleSpec
---@param surplus nil
---@return gpulua.Compiled
function kernels.compile(spec, surplus)
  request.check(spec, surplus, "kernels")
  check.type(spec.arch, "string", "arch")
  local cubin, ptx, log, symbols, compiler = native.compile(request.make(spec, spec.arch, listed_kernels(spec)))
  local methods = {}
  ---@param name string?
  ---@return string
  function methods:sass(name)
    check.type(self, "table", "what sass is called on, with ':',")
    return native.sass(cubin, symbols[name] or name)
  end
  return setmetatable({ cubin = cubin, ptx = ptx, log = log, compiler = compiler }, { __index = methods })
end

return kernels
