-- ctx:kernel, ctx:module and gpu.compile: from a script's description of some code to a request for the compiler.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local run_session = require "gpulua.api.run_session"
local sources = require "gpulua.util.sources"

local kernels = {}

---@param spec gpulua.Code
---@param surplus any the argument after `spec`, which must be nil
---@param ... string the keys that this caller adds
local function check_spec(spec, surplus, ...)
  check.type(spec, "table", "the description of the code")
  if surplus ~= nil then
    check.fail("the code and its options go in one table, but a second argument is %s", native.describe(surplus))
  end
  native.check_keys(spec, { "source", "file", "defines", "options", "include", "arch", "compiler", ... })
  check.optional(spec.source, "string", "source")
  check.optional(spec.file, "string", "file")
  check.optional(spec.arch, "string", "arch")
  check.optional(spec.defines, "table", "defines")
  if spec.compiler ~= nil and spec.compiler ~= "nvrtc" and spec.compiler ~= "nvcc" then
    check.fail('compiler must be "nvrtc" or "nvcc", got %s', native.describe(spec.compiler))
  end
  if (spec.source == nil) == (spec.file == nil) then
    check.fail("give either source or file%s", spec.source and ", not both" or "")
  end
end

---Returns the -D option for one entry of `defines`.
---@param name any
---@param value any
---@return string
local function define(name, value)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    check.fail("defines must have macro names as keys, as in { UNROLL = 2 }, but has %s", native.describe(name))
  elseif type(value) == "boolean" then
    value = value and 1 or 0
  elseif math.type(value) == "float" then
    value = math.tointeger(value)
      or math.abs(value) < math.huge and ("%.17g"):format(value)
      or value ~= value and "NAN"
      or value > 0 and "INFINITY"
      or "-INFINITY"
  elseif type(value) ~= "number" and (type(value) ~= "string" or value:find("[\n\0]")) then
    check.fail("defines.%s must be a number, a boolean or one line of text, got %s", name, native.describe(value))
  end
  return ("-D%s=%s"):format(name, value)
end

local short_options = { ["--include-path"] = "-I", ["--define-macro"] = "-D", ["--undefine-macro"] = "-U" }

---Returns `spec.options` with each option as one word, also if given as two: { "-I", dir } or { "-Xptxas", "-v" }.
---@param spec gpulua.Code
---@return string[]
local function given_options(spec)
  local nvcc, joined, options = spec.compiler == "nvcc", {}, {}
  for _, option in ipairs(check.list(spec.options, "string", "options")) do
    local last = joined[#joined] or ""
    local takes_value = short_options[last] or nvcc and (last:find("^%-X%a+$") or last:find("^%-%-%a+%-options$"))
    local glue = last:find("^%-[IDU]$") and "" or takes_value and "="
    joined[#joined + (glue and 0 or 1)] = glue and last .. glue .. option or option
  end
  for _, option in ipairs(joined) do
    local long, value = option:match("^([^=]+)=(.*)")
    option = short_options[long] and short_options[long] .. value or option
    local flag, values = option:match("^(%-[IDU])(.+)")
    for each in (nvcc and flag and values or ""):gmatch("[^,]+") do -- nvcc reads those as lists
      options[#options + 1] = flag .. each
    end
    options[#options + 1] = not (nvcc and flag) and option or nil
  end
  return options
end

---@param spec gpulua.Code
---@param folder string the source's own
---@return string[] options
---@return "headers"|"options"|nil unseen what an option makes the compiler read, which native.includes cannot see
local function list_options(spec, folder)
  local options, defines = { "-I" .. folder }, {}
  for _, path in ipairs(check.list(spec.include, "string", "include")) do
    options[#options + 1] = "-I" .. check.or_fail(sources.find(path))
  end
  for name, value in pairs(spec.defines or {}) do
    defines[#defines + 1] = define(name, value)
  end
  table.sort(defines)
  table.move(defines, 1, #defines, #options + 1, options)
  local given, unseen = given_options(spec), nil
  table.move(given, 1, #given, #options + 1, options)
  for _, option in ipairs(options) do
    if option:find("^@") or option:find("^%-[-X].*[=,]@") or option:find("^%-optf") or option:find("^%-+options") then
      unseen = "options"
    elseif option:find("^%-+[%a-]*include") or option:find("^%-i") then
      unseen = unseen or "headers"
    end
  end
  return options, unseen
end

---Reads the code, and records it as a source of the run.
---@param spec gpulua.Code
---@return string? path
---@return string bytes
local function read(spec)
  local path = spec.file and check.or_fail(sources.find(spec.file))
  local bytes = path and check.or_fail(sources.read(path)) or spec.source --[[@as string]]
  run_session.source(spec.file or "<source>", bytes, path)
  return path, bytes
end

---@param spec gpulua.Code
---@param arch string?
---@param names string[]? nil for every kernel that is not a template
---@return gpulua.CompileRequest
local function request_for(spec, arch, names)
  local path, bytes = read(spec)
  local file = path or "<source>"
  local source = check.or_fail(sources.text(bytes, file))
  local options, unseen = list_options(spec, path and sources.folder_of(path) or sources.calling_folder())
  local headers, complete = native.includes(source, options)
  local contents = {}
  for _, header in ipairs(headers) do
    local text = sources.read(header)
    if text then
      check.or_fail(sources.text(text, header)) -- NVRTC would silently misread lone carriage returns
      run_session.source(header, text, header)
      contents[#contents + 1] = header .. " " .. native.hash(text)
    end
  end
  local nvcc = spec.compiler == "nvcc"
  local lists_headers = nvcc and arch ~= nil -- the cache then watches headers that native.includes has missed
  local cacheable = lists_headers and unseen ~= "options" or complete and not unseen
  return {
    nvcc = nvcc,
    source = source,
    file = file,
    arch = arch,
    options = options,
    kernels = names,
    headers = cacheable and table.concat(contents, "\n") or nil,
  }
end

---Whether an image is as long as its header says. The driver takes no length, and would read past a short one's end.
---@param kind string
---@param image string
---@return boolean
local function is_whole(kind, image)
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
  local path, image = read(spec)
  if context.device.kind == "host" then
    check.fail("%s is precompiled, and needs a CUDA device", path)
  elseif kind == "ptx" then
    image = check.or_fail(sources.text(image, spec.file))
  elseif not is_whole(kind, image) then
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
  return native.compile_module(context, request_for(spec, native_arch and (spec.arch or native_arch), names))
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
  check_spec(spec, surplus, "kernels")
  return (load(context, spec, listed_kernels(spec)))
end

---Returns the name of a source's one kernel, or fails.
---@param names string[]
---@param file string
---@return string
local function only_kernel(names, file)
  if #names == 0 then
    check.fail('%s has no __global__ function, only overloads, or only templates (name one, as in "k<float>")', file)
  elseif #names > 1 then
    check.fail("name must say which kernel to take; %s has %s", file, table.concat(names, ", "))
  end
  return names[1]
end

---@param context gpulua.Context
---@param spec gpulua.KernelSpec
---@param surplus nil
---@return gpulua.Kernel
function kernels.kernel(context, spec, surplus)
  check_spec(spec, surplus, "name", "params")
  local name, is_precompiled = spec.name, precompiled_kind(spec)
  if name ~= nil or is_precompiled then
    check.type(name, "string", "name")
  end
  local module <close>, names = load(context, spec, name and not is_precompiled and check_names { name } or nil)
  return module:kernel(name or only_kernel(names or {}, spec.file or "<source>"), { params = spec.params })
end

---@param spec gpulua.ModuleSpec
---@param surplus nil
---@return gpulua.Compiled
function kernels.compile(spec, surplus)
  check_spec(spec, surplus, "kernels")
  check.type(spec.arch, "string", "arch")
  local cubin, ptx, log, symbols = native.compile(request_for(spec, spec.arch, listed_kernels(spec)))
  local methods = {}
  ---@param name string?
  ---@return string
  function methods:sass(name)
    check.type(self, "table", "what sass is called on, with ':',")
    return native.sass(cubin, symbols[name] or name)
  end
  return setmetatable({ cubin = cubin, ptx = ptx, log = log }, { __index = methods })
end

return kernels
