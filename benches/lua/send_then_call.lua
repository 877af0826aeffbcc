-- How long a request takes while `services` pairs call each other without pause. On each tick a
-- front service gets one, and `hops` times sends to an audit service and then calls a backend.
local skynet = require "skynet"
local measure = require "measure"

local NS_PER_MS, NS_PER_SECOND = 1000000, 1e9

local roles = { server = measure.answer_calls }

function roles.chatter(server)
	measure.drive_calls(skynet.call, tonumber(server), "lua")
end

function roles.audit()
	local seen = 0
	skynet.dispatch("lua", function(_, _, number)
		if number then
			seen = seen + 1
			measure.check(number == seen, "a notice is out of order")
		else
			skynet.retpack(seen)
		end
	end)
end

function roles.front(audit)
	audit = tonumber(audit)
	local backend, hops, number = measure.launch_one("server"), measure.setting("hops"), 0
	skynet.dispatch("lua", function()
		for _ = 1, hops do
			number = number + 1
			skynet.send(audit, "lua", number)
			measure.check(skynet.call(backend, "lua", "front", number) == number, "a call got the wrong answer")
		end
		skynet.retpack(number)
	end)
end

function roles.main()
	local audit = measure.launch_one("audit")
	local front = measure.launch_one("front", audit)
	local chatters = measure.launch(measure.setting("services"), "chatter", function()
		return measure.launch_one("server")
	end)
	local opens = skynet.hpc() + measure.setting("warm_up_ms") * NS_PER_MS
	local closes = opens + measure.setting("window_ms") * NS_PER_MS
	for _, chatter in ipairs(chatters) do
		skynet.fork(skynet.call, chatter, "lua", { opens = opens, closes = math.maxinteger })
	end

	local times, notices = {}
	repeat
		skynet.sleep(1)
		local began = skynet.hpc()
		notices = skynet.call(front, "lua")
		if began >= opens then
			times[#times + 1] = (skynet.hpc() - began) / NS_PER_SECOND
		end
	until began >= closes
	measure.check(skynet.call(audit, "lua") == notices, "a notice is missing")
	table.sort(times)
	measure.finish("p50=%g p99=%g samples=%d", times[#times // 2 + 1], times[#times * 99 // 100 + 1], #times)
end

measure.start(roles, ...)
