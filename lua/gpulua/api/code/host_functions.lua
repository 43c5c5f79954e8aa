-- ctx:host_function.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local request = require "gpulua.api.code.request"
local run_session = require "gpulua.api.run_session"
local sources = require "gpulua.util.sources"

local host_functions = {}

---@param name any
local function check_name(name)
  check.type(name, "string", "name")
  if not name:find("^[%a_:]") or name:find("[;{}\n\0]") then
    check.fail("'%s' is not the name of a function", name)
  end
end

---Returns the path of a library that is given as a file, or that is an archive in the folder of an -L option.
---@param library string
---@param options string[]
---@return string?
local function find_library(library, options)
  if library:find("/") or library:find("%.[ao]$") or library:find("%.so[.%d]*$") then
    return native.real_path(check.or_fail(sources.find(library)))
  end
  for _, option in ipairs(options) do
    local stem = option:find("^%-L") and ("%s/lib%s"):format(option:sub(3), library)
    local path = stem and (native.real_path(stem .. ".so") or native.real_path(stem .. ".a"))
    if path then
      return path
    end
  end
end

---Returns the options with each -L as one word with a whole path. The host device's compiler gets the words of
---an -Xcompiler as options of its own.
---@param given string[]
---@param on_host boolean
---@return string[]
local function adapt_options(given, on_host)
  local options = {}
  for i, option in ipairs(given) do
    local folder = given[i - 1] == "-L" and option or option:match("^%-L(.+)")
    local passed = on_host and (given[i - 1] == "-Xcompiler" and option or option:match("^%-Xcompiler=(.*)"))
    if folder then
      options[#options + 1] = "-L" .. native.real_path(check.or_fail(sources.find(folder)))
    elseif passed then
      for word in passed:gmatch("[^,]+") do
        options[#options + 1] = word
      end
    elseif option ~= "-L" and not (on_host and option == "-Xcompiler") then
      options[#options + 1] = option
    end
  end
  return options
end

---Adds the libraries to a request. The contents of the user's own become a part of its key, and sources of the run.
---@param made gpulua.CompileRequest
---@param libraries string[]
local function add_libraries(made, libraries)
  for _, library in ipairs(libraries) do
    local path = find_library(library, made.options)
    table.insert(made.options, "--library=" .. (path or library))
    if path then
      local bytes = check.or_fail(sources.read(path))
      run_session.source(library, bytes, path)
      made.headers = made.headers and ("%s\n%s %s"):format(made.headers, path, native.hash(bytes))
    end
  end
end

---@param context gpulua.Context
---@param spec gpulua.HostFunctionSpec
---@param surplus nil
---@return gpulua.HostFunction
function host_functions.load(context, spec, surplus)
  request.check(spec, surplus, "name", "libraries")
  check_name(spec.name)
  if spec.compiler == "nvrtc" then
    check.fail("a host function is built by nvcc: NVRTC compiles only device code")
  end
  local arch = context.device.arch
  local options = adapt_options(check.list(spec.options, "string", "options"), not arch)
  local code = { compiler = "nvcc", options = options }
  for _, key in ipairs { "source", "file", "defines", "include" } do
    code[key] = spec[key]
  end
  local made = request.make(code, arch and (spec.arch or arch), { spec.name })
  add_libraries(made, check.list(spec.libraries, "string", "libraries"))
  for _, option in ipairs(options) do
    made.headers = not native.stat(option) and made.headers or nil -- the cache would not see such a file change
  end
  return native.compile_host_function(context, made)
end

return host_functions
