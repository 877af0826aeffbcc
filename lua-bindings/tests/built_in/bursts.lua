-- What a burst has taken is given back, though some of its coroutines live on.
local skynet = require "skynet"
local socket = require "skynet.socket"
local scenario = require "scenario"
local loopback = require "loopback"
local tally = require "tally"
local check, ask = scenario.check, scenario.ask

local BURST, FOREVER = 100000, 1000000
-- Each burst takes megabytes.
local ALLOWANCE = 512 << 10

-- Without jemalloc the core counts nothing, and only Lua's part is seen.
local function memory()
	for _ = 1, 10 do
		collectgarbage()
		skynet.yield()
	end
	return math.max(tally.allocated(), collectgarbage("count") * 1024)
end

local function check_given_back(label, burst)
	local before = memory()
	burst()
	local kept = memory() - before
	check(label, kept < ALLOWANCE or kept, true)
end

-- Coroutines in the highest slots, each blocked in its own way. The function returned ends them.
local function stragglers(puppet, client, server)
	local results = {}
	local function straggle(name, f, ...)
		return skynet.fork(function(...) results[name] = f(...) or "done" end, ...)
	end
	straggle("call", ask, puppet, "hold")
	straggle("sleep", skynet.sleep, FOREVER, "alarm")
	straggle("wait", skynet.wait, "bell")
	straggle("read", socket.read, client, 2)
	local doomed = skynet.timeout(FOREVER, error)
	return function()
		check("a timer can be killed", skynet.killthread(doomed) == doomed, true)
		skynet.wakeup("alarm")
		skynet.wakeup("bell")
		socket.write(server, "ab")
		ask(puppet, "release", true, "reply")
		scenario.await(function() return results.read end)
		check("the others go on", table.concat({ results.call, results.sleep, results.wait, results.read }, " "),
			"reply BREAK done ab")
	end
end

scenario.run(function()
	local puppet, client, server = skynet.newservice("puppet"), loopback.connector()()
	local finish
	check_given_back("coroutines", function()
		local threads = {}
		for i = 1, BURST do
			threads[i] = skynet.fork(skynet.wait)
		end
		finish = stragglers(puppet, client, server)
		skynet.yield()
		for _, thread in ipairs(threads) do
			skynet.wakeup(thread)
		end
		skynet.yield()
	end)
	finish()
	check("a burst after that", scenario.count_successes(1000, function() return ask(puppet, "echo", true) end), 1000)

	check_given_back("wakeups", function()
		skynet.fork(skynet.wait, "bell")
		skynet.yield()
		for _ = 1, BURST do
			skynet.wakeup("bell")
		end
	end)
	check_given_back("a long read that leaves a byte", function()
		socket.write(server, ("x"):rep(loopback.OVERFLOW_SIZE) .. "\ny")
		socket.readline(client)
	end)
	check("that byte", socket.read(client), "y")
end)
