-- The order of timers, and the clock.
local skynet = require "skynet"
local scenario = require "scenario"
local check = scenario.check

local function firing_order(delays)
	local fired = {}
	for i, delay in ipairs(delays) do
		skynet.timeout(delay, function() fired[#fired + 1] = i end)
	end
	scenario.await(function() return #fired == #delays end)
	return table.concat(fired, " ")
end

scenario.run(function()
	check("equal delays fire in creation order", firing_order { 3, 3, 3, 3, 3 }, "1 2 3 4 5")
	-- 270 ticks is beyond the first level of the C core's wheel.
	check("shorter delays fire first", firing_order { 270, 130, 0, 1 }, "3 4 2 1")

	local events = {}
	skynet.dispatch("lua", function(_, _, text) events[#events + 1] = text end)
	skynet.send(skynet.self(), "lua", "before")
	skynet.timeout(0, function() events[#events + 1] = "timer" end)
	skynet.send(skynet.self(), "lua", "after")
	skynet.yield()
	check("a zero delay is a barrier", table.concat(events, " "), "before timer after")

	check("no timer fires before its tick", scenario.count_successes(2000, function(i)
		local started, delay = skynet.now(), i % 40
		skynet.sleep(delay)
		return skynet.now() - started >= delay
	end), 2000)

	skynet.fork(skynet.wakeup, (coroutine.running()))
	check("a woken sleep", skynet.sleep(100000), "BREAK")

	scenario.await(function() return math.abs(skynet.time() - os.time()) < 2 end)
	check("the start time is not in the future", skynet.starttime() <= os.time() + 1, true)
end)
