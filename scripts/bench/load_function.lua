-- Prints the seconds that gpu.host_function takes for a file and a name, in a process that has its context.
local gpu = require "gpulua"

gpu.context()
local started = gpu.now()
gpu.host_function { file = arg[1], name = arg[2] }
print(gpu.now() - started)
