-- The REPL as a user meets it: on a pseudo-terminal, or through a pipe.
local assert = require "luassert"
local t = require "support"
local terminal = require "terminal"

local console = {}
console.__index = console

local TIMEOUT_SECONDS = 120
-- The REPL has finished with an input, and listens for the next.
local PROMPT = "\27[?2004hgpulua> "

-- `words` are as for t.command, on the host unless they say otherwise. The home is `words.folder`, or a new folder.
function console.start(words)
  words = words or {}
  local self = setmetatable({ folder = words.folder or t.folder(), unread = "" }, console)
  words.device, words.env = words.device or "host", words.env or {}
  for name, value in pairs { TERM = "xterm", HOME = self.folder, XDG_STATE_HOME = "", GPULUA_HISTORY = "" } do
    words.env[name] = words.env[name] or value
  end
  self.terminal, self.id = terminal.start(("cd %s && exec %s"):format(t.quote(self.folder), t.command(words)))
  t.own(self)
  self.greeting = words.wait ~= false and self:prompt()
  return self
end

function console:listen()
  local text = terminal.receive(self.terminal)
  self.unread = self.unread .. (text or "")
  return text
end

function console:type(keys)
  while keys ~= "" do
    keys = keys:sub(terminal.send(self.terminal, keys) + 1)
    if keys ~= "" then
      assert(self:listen(), "the REPL has ended: " .. self.unread)
    end
  end
  return self
end

-- Waits for some text, and returns what came before it.
function console:await(wanted)
  local deadline = gpu.now() + TIMEOUT_SECONDS
  while not self.unread:find(wanted, 1, true) do
    assert(self:listen() and gpu.now() < deadline, ("expected %q in: %s"):format(wanted, self.unread))
  end
  local first, last = self.unread:find(wanted, 1, true)
  local before = self.unread:sub(1, first - 1)
  self.unread = self.unread:sub(last + 1)
  return (before:gsub("\r", ""))
end

-- Waits for the prompt, and for the editor to have the terminal. Returns what was printed since the last input.
function console:prompt()
  local text, deadline = self:await(PROMPT), gpu.now() + TIMEOUT_SECONDS
  while terminal.is_cooked(self.terminal) and gpu.now() < deadline do
    self:listen()
  end
  return text:match("^.*\27%[%?2004l(.*)") or text
end

-- Waits until the REPL has used another tenth of a second of processor time.
function console:await_work()
  local path, user_time = ("/proc/%d/stat"):format(self.id), "%) " .. ("%S+ "):rep(11) .. "(%d+)"
  local function ticks() return tonumber(t.read(path):match(user_time)) end
  local wanted, deadline = ticks() + 10, gpu.now() + TIMEOUT_SECONDS
  while ticks() < wanted do
    assert(self:listen() and gpu.now() < deadline, "the REPL is not working: " .. self.unread)
  end
  return self
end

-- Types keys and Enter, and returns what that printed.
function console:ask(keys) return self:type(keys .. "\r"):prompt() end

function console:paste(text) return self:ask("\27[200~" .. text:gsub("\n", "\r") .. "\27[201~") end

-- Waits for the REPL to end, and returns its exit status and the last output. `cooked` says how the terminal was left.
function console:ended()
  local deadline = gpu.now() + TIMEOUT_SECONDS
  while self:listen() do
    assert(gpu.now() < deadline, "the REPL did not end: " .. self.unread)
  end
  self.cooked = terminal.is_cooked(self.terminal)
  self.status = terminal.finish(self.terminal, self.id)
  return self.status, self.unread
end

function console:leave() return self:type("\4"):ended() end

function console:signal(number) terminal.signal(self.id, number) end

function console:close()
  if not self.status then
    self:signal(9)
    self.status = terminal.finish(self.terminal, self.id)
  end
end

-- Pipes text into gpulua, by default into `gpulua -i`. Prompts are taken out of `err`.
function console.piped(text, words)
  words = words or { "-i" }
  words.device = words.device or "host"
  local path = t.write(t.folder() .. "/input", text)
  local result = t.shell(("cat %s | %s"):format(t.quote(path), t.command(words)), words.folder)
  result.err = result.err:gsub("gpulua> \n?", ""):gsub("     >> \n?", "")
  return result
end

-- What the lines print, when none of them fails.
function console.output(text, words)
  local result = console.piped(text, words)
  assert.same({ 0, "" }, { result.status, (result.err:gsub("gpulua: warning: [^\n]*\n", "")) })
  return result.out
end

return console
