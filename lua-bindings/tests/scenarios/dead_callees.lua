-- No call may hang because its callee exits or is killed.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask, succeeds = scenario.check, scenario.ask, scenario.succeeds

local CALLS = 200

-- Fills a blocked puppet's mailbox with calls, runs `finish`, and lets the puppet go on.
local function successes_behind(finish)
	local puppet, blocked = skynet.newservice("puppet"), false
	skynet.dispatch("lua", function() blocked = true end)
	skynet.send(puppet, "lua", "block", skynet.self(), "unblock")
	scenario.await(function() return blocked end)
	finish.before(puppet)
	skynet.timeout(0, function()
		finish.after(puppet)
		assert(io.open("unblock", "w")):close()
	end)
	return scenario.count_successes(CALLS, function() return ask(puppet, "echo", true) end)
end

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	check("the callee exits in the call", succeeds(puppet, "exit"), false)

	puppet = skynet.newservice("puppet")
	skynet.fork(skynet.send, puppet, "lua", "exit")
	check("the callee exits holding the reply", succeeds(puppet, "hold"), false)

	puppet = skynet.newservice("puppet")
	skynet.fork(skynet.send, puppet, "lua", "exit")
	check("the callee exits while the call sleeps", succeeds(puppet, "echo_after", 100000), false)

	-- With few workers the C core takes one message a turn, so it too delivers none of these.
	check("calls queued behind an exit", successes_behind {
		before = function(victim) skynet.send(victim, "lua", "exit") end,
		after = function() end,
	}, 0)
	check("calls queued at a kill", successes_behind {
		before = function() end,
		after = skynet.kill,
	}, 0)
end)
