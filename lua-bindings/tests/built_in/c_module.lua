-- An ordinary Lua C module, tally.c, loads from `lua_cpath` and may use all of Lua's API and the core's.
local skynet = require "skynet"
local scenario = require "scenario"
local tally = require "tally"
local check = scenario.check

scenario.run(function()
	local counter = tally.new()
	counter:add(40)
	check("a userdata with methods", counter:add(2), 42)
	check("its errors", select(2, pcall(counter.add, counter, "x")):match("number expected"), "number expected")
	local puppet = skynet.newservice("puppet")
	check("a call from under a C function", tally.doubled(function() return scenario.ask(puppet, "echo", 21) end), 42)
	check("the service's context", tonumber(tally.address():sub(2), 16) == skynet.self(), true)
	check("a message that C allocated", skynet.unpack(skynet.rawcall(puppet, "lua",
		tally.copy(skynet.packstring("echo", "freed by the core")))), "freed by the core")
end)
