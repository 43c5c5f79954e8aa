std = "lua54"
read_globals = { "gpu" }
max_line_length = 120
exclude_files = { "build", ".deps" }

files["tests"] = { std = "+busted" }
files["tests/run.lua"] = { globals = { "arg" } }
files["lua/gpulua/api/inputs.lua"] = { globals = { "package" } }
files["lua/stubs"] = { globals = { "gpu" }, unused_args = false, ignore = { "241" } }
