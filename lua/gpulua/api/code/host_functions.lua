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

---Returns the option, with C++14 in place of C++11, which is too old for gpulua's header.
---@param option string
---@param previous string?
---@return string
local function raise_standard(option, previous)
  local is_standard = option:find("^%-%-?std=") or (previous or ""):find("^%-%-?std$")
  return is_standard and option:gsub("%+%+11$", "++14") or option
end

-- nvcc's own options that begin as a library's does.
local own_flags = { ["-ldir"] = 1, ["-lib"] = 1, ["-lineinfo"] = 1, ["-link"] = 1, ["-lto"] = 1, ["-ltoir"] = 1 }

---Returns the options with each -L as one word with a whole path, and apart from them the libraries of -l. The host
---device's compiler gets the words of an -Xcompiler as options of its own.
---@param spec gpulua.HostFunctionSpec
---@param on_host boolean
---@return string[] options
---@return string[] libraries
local function adapt_options(spec, on_host)
  local options, libraries = {}, {}
  for _, option in ipairs(request.joined_options(spec)) do
    local folder, library = option:match("^%-L(.+)"), option:match("^%-l([^=:]+)$")
    local passed = on_host and (option:match("^%-Xcompiler=(.*)") or option:match("^%-%-compiler%-options=(.*)"))
    if folder then
      options[#options + 1] = "-L" .. native.real_path(check.or_fail(sources.find(folder)))
    elseif library and not own_flags[option] then
      for name in library:gmatch("[^,]+") do
        libraries[#libraries + 1] = name
      end
    elseif passed then
      for word in passed:gmatch("[^,%s]+") do
        options[#options + 1] = word
      end
    else
      options[#options + 1] = raise_standard(option, options[#options])
    end
  end
  return options, libraries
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

---Whether an option is the path of a file, and not the value of an option that names a compiler or headers.
---@param options string[]
---@return boolean
local function names_a_file(options)
  for i, option in ipairs(options) do
    local previous = options[i - 1] or ""
    local is_value = previous:find("^%-ccbin$") or previous:find("^%-isystem$") or previous:find("^%-[%a-]*include$")
    if not is_value and native.stat(option) then
      return true
    end
  end
  return false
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
  local options, libraries = adapt_options(spec, not arch)
  local code = { compiler = "nvcc", options = options }
  for _, key in ipairs { "source", "file", "defines", "include" } do
    code[key] = spec[key]
  end
  local made = request.make(code, arch and (spec.arch or arch), { spec.name })
  add_libraries(made, check.list(spec.libraries, "string", "libraries"))
  add_libraries(made, libraries)
  made.headers = not names_a_file(options) and made.headers or nil -- the cache would not see a further source change
  return native.compile_host_function(context, made)
end

return host_functions
