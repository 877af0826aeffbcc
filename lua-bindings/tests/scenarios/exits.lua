-- What skynet.exit does to the service's own threads, its callers and its callees.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local try, ask = probe.try, scenario.ask

local cast = {}

local function report(text)
	skynet.send(".witness", "lua", "event", text)
end

function cast.leaver()
	local keepsake = setmetatable({}, { __gc = function() report "finalised" end })
	roles.serve {
		leave = function()
			skynet.fork(report, "a fork ran")
			skynet.timeout(0, function() report "a timer ran" end)
			skynet.retpack(type(keepsake))
			report "leaving"
			pcall(skynet.exit)
			report "exit returned"
		end,
		call_back = function() ask(".witness", "hold") end,
		exit = skynet.exit,
		exit_in_timer = function()
			skynet.timeout(0, skynet.exit)
			skynet.wait()
		end,
		exit_in_coroutine = function() require("skynet.coroutine").wrap(skynet.exit)() end,
	}
end

function cast.main()
	scenario.need(skynet.killthread, "skynet.killthread")
	local respond
	skynet.register(".witness")
	skynet.dispatch("lua", function(_, _, name, text)
		if name == "hold" then
			respond = skynet.response()
		else
			probe.event(text)
		end
	end)

	try("a reply just before the exit", ask, roles.launch("leaver"), "leave")
	probe.events("around the exit", 2)
	try("an exit from a timer", ask, roles.launch("leaver"), "exit_in_timer")
	try("an exit from a skynet.coroutine", ask, roles.launch("leaver"), "exit_in_coroutine")

	local leaver = roles.launch("leaver")
	local outer_call = probe.begin(ask, leaver, "call_back")
	scenario.await(function() return respond end)
	try("TEST while the caller lives", respond, "TEST")
	skynet.send(leaver, "lua", "exit")
	outer_call("the callee exits during a call of its own")
	probe.events("its end", 3)
	try("TEST once the caller has exited", respond, "TEST")
	try("responding to it", respond, true)
	probe.error("a call afterwards", "call to invalid address", ask, leaver, "exit")

	local puppet = skynet.newservice("puppet")
	local held_call = probe.begin(ask, puppet, "hold")
	skynet.term(puppet)
	held_call("skynet.term fails the calls to a service")
end

roles.play(cast, ...)
