-- skynet.queue lets one thread in at a time, in the order of arrival.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local queue = require "skynet.queue"
local try, event = probe.try, probe.event

local function visit(name, fails)
	event(name .. " in")
	skynet.yield()
	event(name .. " out")
	assert(not fails, "on purpose")
end

scenario.run(function()
	local lock, other = queue(), queue()
	probe.values("it is also skynet.queue", skynet.queue == queue)
	try("arguments and results", lock, function(...) return select("#", ...), ... end, 1, nil, 3, nil)
	try("no results", lock, function() end)
	try("entering again from inside", lock, lock, lock, function() return "innermost" end)
	probe.error("an error", "on purpose", lock, error, "on purpose")
	try("no function", lock)

	skynet.fork(lock, visit, "a")
	skynet.fork(pcall, lock, visit, "b", true)
	skynet.fork(lock, lock, visit, "c")
	skynet.fork(function()
		lock(visit, "d")
		lock(visit, "d again")
	end)
	skynet.fork(lock, visit, "e")
	probe.events("turns", 12)

	skynet.fork(lock, visit, "a")
	skynet.fork(other, visit, "b")
	probe.events("two queues", 4)

	local inside = 0
	scenario.check("threads that were alone inside", scenario.count_successes(500, function()
		local alone
		lock(function()
			inside = inside + 1
			skynet.yield()
			alone, inside = inside == 1, inside - 1
		end)
		return alone
	end), 500)
end)
