-- Names without a dot pass through the harbor service, whose envelope changed in v1.2.
local skynet = require "skynet"
local harbor = require "skynet.harbor"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local puppet = skynet.newservice("puppet", "named")
	skynet.fork(skynet.name, "LATE", puppet)
	check("a call waits for a global name", ask("LATE", "arguments"), "named")
	check("a known global name", ask("LATE", "echo", "again"), "again")
	check("its address", harbor.queryname("LATE") == puppet, true)
end)
