-- Injected into a puppet by the debug console. It leaves a record and a sleeping task to look at.
local skynet = require "skynet"

skynet.send(skynet.self(), "lua", "record", "injected")
skynet.send(skynet.self(), "lua", "echo_after", 100000)
print("done")
