-- Caches the counter session that measurements use. Opening a session on a GPU takes over ten times as long as a
-- count, so the points of a sweep share one. Each Lua state has its own cache.
local run_session = require "gpulua.api.run_session"

local counter_cache = {}

---@type { context: gpulua.Context, events: string, session: gpulua.Session }?
local cached

function counter_cache.close()
  local session = cached and cached.session
  cached = nil
  if session then
    session:close()
  end
end

---Closing this guard closes the cached session. Inside a sweep, the session stays open until the sweep ends.
counter_cache.GUARD = setmetatable({}, {
  __close = function()
    if not run_session.current.in_sweep then
      counter_cache.close()
    end
  end,
})

---Returns a session for these events. A cached one that lacks some is opened anew: another process may have had them.
---@param context gpulua.Context
---@param events string[]
---@return gpulua.Session
function counter_cache.get(context, events)
  local key = table.concat(events, "\0")
  if not (cached and cached.context == context and cached.events == key and not next(cached.session.missing)) then
    counter_cache.close()
    cached = { context = context, events = key, session = context:counters(events, { optional = true }) }
  end
  return cached.session
end

return counter_cache
