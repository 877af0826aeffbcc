-- Launches that succeed, fail and overlap.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

local function launches(...)
	return (pcall(skynet.newservice, ...))
end

scenario.run(function()
	check("arguments", ask(skynet.newservice("puppet", "a", 2, "c d"), "arguments"), "a,2,c,d")
	local long = ("x"):rep(3000)
	check("a long argument", ask(skynet.newservice("puppet", long), "arguments"), long)
	check("a missing script", launches("no_such_script"), false)
	check("a script that raises", launches("puppet", "raise"), false)
	check("a script that exits", skynet.newservice("puppet", "exit"), nil)
	check("a missing C module", skynet.launch("no_such_module"), nil)

	local unique = skynet.uniqueservice("puppet")
	check("a unique service is launched once", skynet.uniqueservice("puppet") == unique, true)

	local taken = {}
	check("launches side by side", scenario.count_successes(100, function(i)
		local address = skynet.newservice("puppet", i)
		local is_new = not taken[address]
		taken[address] = true
		local answer = ask(address, "arguments")
		skynet.kill(address)
		return is_new and answer == tostring(i)
	end), 100)
end)
