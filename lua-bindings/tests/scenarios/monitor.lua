-- The exit monitor hears of each death once, in order.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"
local check = scenario.check

local names, events = {}, {}

skynet.register_protocol {
	name = "client",
	id = skynet.PTYPE_CLIENT,
	unpack = skynet.tostring,
	dispatch = function(session, source, body)
		if names[source] then
			events[#events + 1] = ("%s died (%d, %q)"):format(names[source], session, body)
		end
	end,
}

local function launch(name)
	local address = skynet.newservice("puppet")
	names[address] = name
	return address
end

scenario.run(function()
	skynet.dispatch("lua", function(_, _, text) events[#events + 1] = text end)
	check("no monitor at first", core.command("MONITOR"), nil)
	core.command("MONITOR", skynet.address(skynet.self()))
	check("the monitor is set", core.command("MONITOR") == (":%x"):format(skynet.self()), true)

	local leaver, victim = launch("leaver"), launch("victim")
	skynet.send(leaver, "lua", "relay", skynet.self(), "last words")
	skynet.send(leaver, "lua", "exit")
	scenario.await(function() return #events == 2 end)
	skynet.kill(victim)
	skynet.yield()
	check("events", table.concat(events, "; "), 'last words; leaver died (0, ""); victim died (0, "")')
end)
