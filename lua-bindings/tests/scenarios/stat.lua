-- What a service can learn about its own load.
local skynet = require "skynet"
local scenario = require "scenario"
local check = scenario.check

local BURN_SECONDS = 0.2

local function check_counters()
	local count = skynet.stat("message")
	for _ = 1, 10 do
		skynet.yield()
	end
	check("messages dispatched", skynet.stat("message") - count, 10)

	local cpu = skynet.stat("cpu")
	local function near_burn(seconds)
		return math.abs(seconds - BURN_SECONDS) < BURN_SECONDS / 2 or seconds
	end
	-- No other service is at work, so the process's clock is a second opinion.
	local started = os.clock()
	while os.clock() - started < BURN_SECONDS do
		for _ = 1, 100000 do
			math.sin(started)
		end
	end
	check("time in this callback", near_burn(skynet.stat("time")), true)
	os.execute("sleep 0.5")
	skynet.yield()
	check("processor time leaves out the sleep", near_burn(skynet.stat("cpu") - cpu), true)
end

scenario.run(function()
	skynet.dispatch("lua", function() end)
	skynet.sleep(1)
	check("an empty mailbox", skynet.mqlen(), 0)
	for _ = 1, 2000 do
		skynet.send(skynet.self(), "lua")
	end
	check("a full mailbox", skynet.mqlen(), 2000)
	skynet.yield()
	check("drained", skynet.mqlen(), 0)

	-- v1.0 has the commands MQLEN and ENDLESS, and no STAT.
	if skynet.stat then
		check_counters()
	end

	repeat
		os.execute("sleep 0.2")
	until skynet.endless()
	check("the endless flag is cleared by reading it", skynet.endless() or false, false)
end)
