-- Millisecond timers and fast-forward, which only our core has.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"
local check = scenario.check

local DAY = 24 * 3600 * 100

local function milliseconds()
	local fired = {}
	for i, delay in ipairs { "900ms", "16ms", 40, "16ms" } do
		skynet.timeout(delay, function() fired[#fired + 1] = i end)
	end
	local started = skynet.now()
	skynet.sleep "1000ms"
	check("both units fire in order", table.concat(fired, " "), "2 4 3 1")
	check("the sleep took its time", skynet.now() - started >= 100, true)

	if skynet.hpc then
		check("no sleep is short", scenario.count_successes(200, function(i)
			local before = skynet.hpc()
			skynet.sleep(i .. "ms")
			return skynet.hpc() - before >= i * 1000000
		end), 200)
	end
end

local function fast_forward()
	local days, started = 0, skynet.time()
	local function daily()
		days = days + 1
		skynet.timeout(DAY, daily)
	end
	skynet.timeout(DAY, daily)
	for _ = 1, 365 do
		core.command("FASTFORWARD", tostring(DAY))
		skynet.yield()
	end
	check("a daily timer fires each day", days, 365)
	check("skynet.time has moved", (skynet.time() - started) // (24 * 3600), 365)
end

scenario.run(function()
	if skynet.getenv "feature" == "fast_forward" then
		fast_forward()
	elseif pcall(core.intcommand, "STAT", "mqlen") then
		milliseconds()
	else
		scenario.skip "this release's binding takes only numbers"
	end
end)
