-- One event costs the same however many coroutines, calls and responses a service has. A look at each
-- of them for each event would take minutes in any one part, and the runner would give up.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

local CROWD, EVENTS = 200000, 1000000
local FOREVER, NOBODY = 1000000, 0xabcdef
-- Few enough for the core not to warn of an overload.
local BATCH = 1000

local function bounce(source)
	skynet.redirect(skynet.self(), source, "error", 0, "")
end

local function many_bounces()
	for _ = 1, EVENTS // BATCH do
		for _ = 1, BATCH do
			bounce(NOBODY)
		end
		skynet.yield()
	end
end

local function forks()
	local ran = 0
	local function count()
		ran = ran + 1
	end
	for _ = 1, CROWD do
		skynet.fork(count)
	end
	for _ = 1, EVENTS do
		skynet.killthread(skynet.fork(error))
	end
	skynet.yield()
	check("forks that were not killed", ran, CROWD)
end

local function questions()
	local thread = skynet.timeout(FOREVER, error)
	local session, tasks, right = skynet.task(thread), skynet.task(), 0
	for _ = 1, EVENTS // 100 do
		if skynet.task() == tasks and skynet.task(thread) == session and skynet.task(session) ~= "No session" then
			right = right + 1
		end
	end
	check("skynet.task", right, EVENTS // 100)
end

-- The service calls itself, so it has a crowd of calls in flight and a crowd of responses.
local function calls()
	local held, failed = {}, 0
	skynet.dispatch("lua", function() held[#held + 1] = skynet.response() end)
	local function call(callee)
		if not scenario.succeeds(callee, "hold") then
			failed = failed + 1
		end
	end
	for _ = 1, CROWD do
		skynet.fork(call, skynet.self())
	end
	scenario.await(function() return #held == CROWD end)
	many_bounces()
	check("calls that a stranger's bounces fail", failed, 0)
	check("a response after them", held[1]("TEST"), true)
	questions()

	local puppet = skynet.newservice("puppet")
	skynet.fork(call, puppet)
	scenario.await(function() return ask(puppet, "held") == 1 end)
	bounce(puppet)
	skynet.yield()
	check("a later call, when its callee is lost", failed, 1)
	bounce(skynet.self())
	skynet.yield()
	check("the crowd, when its callee is lost", failed, 1 + CROWD)
	check("a response to a caller that is lost", held[CROWD]("TEST"), false)
end

scenario.run(function()
	forks()
	calls()
end)
