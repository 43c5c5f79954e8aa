-- Unmodified PyTorch and Triton programs under gpulua profile.
local programs = require "programs"
local t = require "support"
local test = t.tests(it, pending)

local function with_pytorch(name, body)
  local finding = [[python3 -c 'from importlib.util import find_spec as has; assert has("torch") and has("triton")']]
  test(name, body, t.on_gpu and t.shell(finding).status == 0, "a GPU, PyTorch and Triton")
end

local SOURCE = [[
import sys, torch, triton, triton.language as tl
@triton.jit
def twice(x, BLOCK: tl.constexpr):
    at = x + tl.arange(0, BLOCK)
    tl.store(at, 2 * tl.load(at))
model = torch.nn.Linear(256, 256).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
x = torch.ones(64, 256, device="cuda")
def forward(x): return model(x).tanh().sum() # forward
forward = torch.compile(forward) if sys.argv[1] == "compiled" else forward
for _ in range(5):
    with torch.cuda.nvtx.range("step"):
        loss = forward(x)
        loss.backward() # backward
        optimizer.step() # update
        twice[(1,)](x, BLOCK=64) # triton
print(x[0, 0].item()) # read
]]

describe("a PyTorch training step #slow", function()
  for _, mode in ipairs { "eager", "compiled" } do
    with_pytorch("has its Python lines when it is " .. mode, function()
      local folder = t.folder { ["main.py"] = SOURCE }
      local result = t.ends(programs.profile(folder, { "python3", "main.py", mode }), 0, "32.0")
      assert.same(programs.marked("main.py", SOURCE, { triton = 5 }), programs.lines(result.rows.twice))
      assert.equal(1, programs.lines(result.rows.download)["main.py:" .. programs.line(SOURCE, "read")])
      local calls = {}
      for _, row in pairs(result.rows) do
        for place, count in pairs(programs.lines(row)) do
          assert.is_truthy(place:find("^main%.py:"), place .. " in:\n" .. result.err)
          calls[place] = (calls[place] or 0) + count
        end
      end
      for _, word in ipairs { "forward", "backward", "update" } do
        assert.is_true((calls["main.py:" .. programs.line(SOURCE, word)] or 0) >= 5, word .. " in:\n" .. result.err)
      end
      assert.is_truthy(result.err:find(" 5 +main.py:%d+ +step\n"), result.err)
      assert.is_nil(result.err:find("gpulua: "), result.err)
    end)
  end
end)
