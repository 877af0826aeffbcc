-- Calls that fail must raise in the caller, and leave both sides usable.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask, succeeds = scenario.check, scenario.ask, scenario.succeeds

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	check("the callee raises", succeeds(puppet, "raise"), false)
	check("the callee lives on", ask(puppet, "echo", "alive"), "alive")
	skynet.fork(ask, puppet, "release", false)
	check("the callee refuses", succeeds(puppet, "hold"), false)
	check("an address that never existed", succeeds(0xabcdef, "echo"), false)
	check("the same in hex", succeeds(":00abcdef", "echo"), false)
	check("an unknown local name", succeeds(".nobody", "echo"), false)
	check("a one-way send to nobody", skynet.send(0xabcdef, "lua", "echo"), nil)
	check("failures among successes", scenario.count_successes(100, function(i)
		return ask(puppet, i % 10 == 0 and "raise" or "echo", true)
	end), 90)
	skynet.error("a log line with 100% and %s in it")
	skynet.error("long " .. ("x"):rep(5000) .. " end")
end)
