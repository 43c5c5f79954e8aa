local t = require "support"

-- Iterates over bodies that run the bound launches in turn: a function, a graph, and a flow on each back end.
return function(...)
  local runs, context = { ... }, (...).context
  local function all()
    for _, run in ipairs(runs) do
      run()
    end
  end
  local forms = { all, t.own(context:capture(all)) }
  for _, backend in ipairs { "graph", "streams" } do
    local flow = t.own(context:tasks { backend = backend })
    local order = t.own(flow:token())
    for _, run in ipairs(runs) do
      flow:task { rw = order, run = run }
    end
    forms[#forms + 1] = flow
  end
  return ipairs(forms)
end
