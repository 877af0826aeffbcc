-- Killing a service removes its address and names at once.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask, succeeds = scenario.check, scenario.ask, scenario.succeeds

local function is_listed(address)
	return ask(".launcher", "LIST")[skynet.address(address)] ~= nil
end

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	ask(puppet, "register", ".victim")
	check("listed while alive", is_listed(puppet), true)
	skynet.kill(puppet)
	check("its name", skynet.localname(".victim"), nil)
	check("a call", succeeds(puppet, "echo"), false)
	check("listed", is_listed(puppet), false)
	skynet.kill(puppet)

	local successor = skynet.newservice("puppet")
	check("the address is not used again", successor > puppet, true)
	ask(successor, "register", ".victim")
	check("the name is free again", skynet.localname(".victim") == successor, true)
	skynet.kill(".victim")
	check("killed by name", succeeds(successor, "echo"), false)
	skynet.kill(".nobody")

	local sleeper = skynet.newservice("puppet")
	skynet.send(sleeper, "lua", "echo_after", 2)
	ask(sleeper, "echo")
	skynet.kill(sleeper)
	skynet.sleep(5)
	check("a dead service's timer is harmless", succeeds(".launcher", "LIST"), true)
end)
