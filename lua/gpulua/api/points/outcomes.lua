-- What a call of a sweep's `run` or `prepare` comes to: a result, a skip or a failure.
local check = require "gpulua.util.check"

local outcomes = {}

local SKIP = {
  __tostring = function(skip)
    return ("gpu.skip is for the run or prepare function of a sweep (%s)"):format(skip.gpulua_skip)
  end,
}

---@param reason string?
function outcomes.skip(reason)
  check.optional(reason, "string", "the reason")
  error(setmetatable({ gpulua_skip = reason or "no reason was given" }, SKIP))
end

---@class gpulua.Outcome
---@field status "ok"|"skipped"|"failed"
---@field result any the reason, unless it is ok
---@field seconds number? that preparing took

---Calls a function, and returns whether it succeeded, skipped its point or failed. Workers call this too.
---@param action function
---@param ... any
---@return gpulua.Outcome
function outcomes.attempt(action, ...)
  local ok, result = pcall(action, ...)
  local skipped = not ok and type(result) == "table" and rawget(result, "gpulua_skip")
  return {
    status = ok and "ok" or skipped and "skipped" or "failed",
    result = not ok and (skipped or check.error_text(result)) or result,
  }
end

return outcomes
