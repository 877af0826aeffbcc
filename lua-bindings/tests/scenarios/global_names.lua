-- Names without a dot. In a tree they pass through the harbor service, whose envelope changed in v1.2.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local puppet = skynet.newservice("puppet", "named")
	skynet.fork(skynet.name, "LATE", puppet)
	check("a call waits for a global name", ask("LATE", "arguments"), "named")
	check("a known global name", ask("LATE", "echo", "again"), "again")
	ask(puppet, "register", "OWN")
	check("a name that a service gave itself", ask("OWN", "arguments"), "named")
	check("an error through a name", scenario.succeeds("OWN", "raise"), false)
end)
