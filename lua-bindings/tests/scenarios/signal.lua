-- SIGNAL reaches a service that is stuck in a loop.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	local puppet, bystander = skynet.newservice("puppet"), skynet.newservice("puppet")
	local answer
	skynet.dispatch("lua", function()
		answer = ask(bystander, "echo", "still served")
		core.command("SIGNAL", skynet.address(puppet))
	end)
	check("the looping call", scenario.succeeds(puppet, "spin", skynet.self()), false)
	check("another service meanwhile", answer, "still served")
	check("the service afterwards", ask(puppet, "echo", "alive"), "alive")
	core.command("SIGNAL", skynet.address(puppet) .. " 1")
end)
