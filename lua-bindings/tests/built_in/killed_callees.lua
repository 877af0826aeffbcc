-- A call fails when its callee is killed while handling it. Stock skynet leaves the caller waiting.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

local function succeeds_despite_kill(...)
	local puppet = skynet.newservice("puppet")
	skynet.fork(function()
		ask(puppet, "echo")
		skynet.kill(puppet)
	end)
	return scenario.succeeds(puppet, ...)
end

scenario.run(function()
	check("it holds a response object", succeeds_despite_kill("hold"), false)
	check("its handler sleeps", succeeds_despite_kill("echo_after", 100000), false)
end)
