-- The counter session that measurements borrow. Giving a GPU's counters to a new session takes over ten times as long
-- as a count, so the points of a sweep share one.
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

---To be closed when a measurement ends. A sweep lets go at its own end.
counter_cache.GUARD = setmetatable({}, {
  __close = function()
    if not run_session.current().in_sweep then
      counter_cache.close()
    end
  end,
})

---What was missing is asked for again, since another process may have had the counters.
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
