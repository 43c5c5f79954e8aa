local shorten = require("gpulua.util.cpp_names").shorten

describe("a C++ name", function()
  local NAME = "at::native::elementwise_kernel<4, at::native::(anonymous namespace)::clamp(at::Tensor&, int)"
    .. "::{lambda()#1}::operator()() const::{lambda(float)#1}, std::array<char*, 2ul> >"

  it("loses lambdas' details, then scopes, then inner arguments, and then its end", function()
    assert.equal(NAME, shorten(NAME, #NAME))
    assert.equal("at::native::elementwise_kernel<4, at::native::clamp, std::array<char*, 2ul>>", shorten(NAME, 80))
    assert.equal("elementwise_kernel<4, clamp, array<char*, 2ul>>", shorten(NAME, 60))
    assert.equal("elementwise_kernel<4, clamp, array>", shorten(NAME, 40))
    assert.equal("elementwise_kerne...", shorten(NAME, 20))
  end)

  it("keeps the part in which it differs from one that would look alike", function()
    local tn, nt = "sm90_xmma_gemm_f32f32_f32_tn_n_tile128", "sm90_xmma_gemm_f32f32_f32_nt_n_tile128"
    assert.same({ [tn] = "sm90_xm...tn_n_ti...", [nt] = "sm90_xm...nt_n_ti...", short = "short" },
      require("gpulua.util.cpp_names").shorten_all({ tn, nt, "short", tn }, 20))
  end)

  it("loses a template's result type", function()
    assert.equal("kernel<int>", shorten("std::enable_if<!(false), void>::type internal::gemvx::kernel<int>", 20))
  end)

  it("is readable even if it was too long to demangle", function()
    assert.equal("cutlass::gemm<...>", shorten("_ZN7cutlass4gemmI" .. ("N5tools4tileIiEE"):rep(100), 40))
  end)
end)
