-- From a script's description of some code to a request for the compiler.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local run_session = require "gpulua.api.run_session"
local sources = require "gpulua.util.sources"

local request = {}

---Checks the keys that describe all code.
---@param spec gpulua.Code
---@param surplus any the argument after `spec`, which must be nil
---@param ... string the keys that this caller adds
function request.check(spec, surplus, ...)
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
function request.joined_options(spec)
  local joined = {}
  for _, option in ipairs(check.list(spec.options, "string", "options")) do
    local last = joined[#joined] or ""
    local takes_value = short_options[last] or last:find("^%-X%a+$") or last:find("^%-%-%a+%-options$")
    local glue = last:find("^%-[IDULl]$") and "" or takes_value and "="
    joined[#joined + (glue and 0 or 1)] = glue and last .. glue .. option or option
  end
  return joined
end

---Returns `spec.options` with each folder and macro as one short option.
---@param spec gpulua.Code
---@return string[]
local function given_options(spec)
  local nvcc, options = spec.compiler == "nvcc", {}
  for _, option in ipairs(request.joined_options(spec)) do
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
function request.read(spec)
  local path = spec.file and check.or_fail(sources.find(spec.file))
  local bytes = path and check.or_fail(sources.read(path)) or spec.source --[[@as string]]
  run_session.source(spec.file or "<source>", bytes, path)
  return path, bytes
end

---@param spec gpulua.Code
---@param arch string?
---@param names string[]? nil for every kernel that is not a template
---@return gpulua.CompileRequest
function request.make(spec, arch, names)
  local path, bytes = request.read(spec)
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
  return {
    compiler = spec.compiler,
    source = source,
    file = file,
    arch = arch,
    options = options,
    kernels = names,
    headers = unseen ~= "options" and table.concat(contents, "\n") or nil,
    has_unlisted_headers = not complete or unseen ~= nil,
  }
end

return request
