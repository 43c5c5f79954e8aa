-- Runs each spec file in a process of its own, several at a time, and adds up their totals.
local t = require "support"

-- These folders' specs time things, so nothing runs beside them.
local ALONE = { measure = true, profile = true }
-- These folders have the longest specs, which start first so that none is left to run by itself at the end.
local LONG = { project = true, experiments = true }

-- Calls `finished(file, status, output)` as each file ends.
local function run_all(runner, files, options, jobs, finished)
  local folder = t.folder()
  for i, file in ipairs(files) do
    t.write(("%s/%d"):format(folder, i), t.command { runner, file, "--", table.unpack(options) })
  end
  local each = t.quote('sh "$0/$1" >"$0/$1.out" 2>&1 </dev/null; echo "$1 $?"')
  local command = ("seq %d | xargs -r -n 1 -P %d sh -c %s %s"):format(#files, jobs, each, t.quote(folder))
  local pipe <close> = io.popen(command)
  for line in pipe:lines() do
    local i, status = line:match("^(%d+) (%d+)$")
    finished(files[tonumber(i)], tonumber(status), t.read(("%s/%s.out"):format(folder, i)))
  end
end

-- Returns the exit status.
return function(runner, files, options, jobs)
  local totals, skips, failures, ended = { 0, 0, 0 }, {}, {}, 0
  local function finished(file, status, output)
    local counts = { output:match("\n(%d+) passed, (%d+) failed, (%d+) skipped\n") }
    local name = file:match("[^/]*/?[^/]*$")
    for i, count in ipairs(counts) do
      totals[i] = totals[i] + count
    end
    for line in output:gmatch("%f[^\n]skipped: [^\n]*") do
      skips[#skips + 1] = line .. "\n"
    end
    if status ~= 0 or not counts[1] then
      -- A crash or a sanitizer's report may come with no failed test.
      totals[2] = totals[2] + (tonumber(counts[2] or 0) == 0 and 1 or 0)
      local shown = output:gsub("\nskipped: [^\n]*", ""):gsub("\n%d+ passed, [^\n]*", "")
      failures[#failures + 1] = ("%s ended with status %d:\n%s"):format(name, status, shown)
    end
    print(output:match("\n(%S+%.lua +[%d.]+ s[^\n]*)") or name)
    ended = ended + 1
  end

  local together, alone = {}, {}
  for _, file in ipairs(files) do
    local folder = file:match("([^/]*)/[^/]*$")
    local list = ALONE[folder] and alone or together
    table.insert(list, LONG[folder] and 1 or #list + 1, file)
  end
  run_all(runner, together, options, jobs, finished)
  run_all(runner, alone, options, 1, finished)
  t.remove_scratch()
  assert(ended == #files, "some spec files were not run")
  io.write(table.concat(skips), table.concat(failures))
  print(("%d passed, %d failed, %d skipped"):format(table.unpack(totals)))
  return failures[1] and 1 or 0
end
