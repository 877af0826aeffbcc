-- The order in which fork, timeout, yield, sleep, wait and wakeup run a service's threads.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local show = require "show"
local try, event = probe.try, probe.event

local FOREVER = 100000

local function waiter(name, token)
	return skynet.fork(function()
		skynet.wait(token)
		event(name)
	end)
end

local function forks()
	skynet.timeout(0, function() event "timer" end)
	skynet.fork(function()
		event "first"
		skynet.fork(event, "nested")
		skynet.yield()
		event "first again"
	end)
	skynet.fork(function(...) event(show(...)) end, nil, 2, nil)
	event "parent"
	probe.events("forks", 6)

	local running
	local forked = skynet.fork(function() running = coroutine.running() end)
	try("yield", skynet.yield)
	probe.values("fork returns its thread", forked == running)
	local timer = skynet.timeout(0, function()
		running = coroutine.running()
		event "timer"
	end)
	probe.events("a timer", 1)
	probe.values("timeout returns its thread", timer == running)

	skynet.fork(error, "on purpose")
	skynet.fork(event, "after a fork that raises")
	skynet.timeout(0, function() error("on purpose") end)
	skynet.timeout(0, function() event "after a timer that raises" end)
	skynet.fork(coroutine.yield, "a plain yield")
	skynet.fork(event, "after a plain yield")
	probe.events("errors", 3)
	scenario.check("many forks", scenario.count_successes(20000, function() return true end), 20000)
end

local function wakeups()
	local a, b, c = waiter "a", waiter "b", waiter "c"
	try("waking a thread that has not run", skynet.wakeup, a)
	skynet.yield()
	skynet.fork(event, "fork")
	skynet.timeout(0, function() event "timer" end)
	try("waking", skynet.wakeup, c)
	skynet.wakeup(a)
	try("waking twice", skynet.wakeup, c)
	skynet.wakeup(b)
	event "waker"
	probe.events("wakeups", 6)
	try("waking a thread that has ended", skynet.wakeup, a)
	try("waking oneself", skynet.wakeup, (coroutine.running()))
	try("waking nil", skynet.wakeup, nil)

	for _, token in ipairs { {}, "text", 7, true } do
		skynet.fork(skynet.wakeup, token)
		try("waiting on " .. show(token), skynet.wait, token)
	end
	local thread = waiter("woken by its token", "token")
	skynet.yield()
	try("waking the thread in place of its token", skynet.wakeup, thread)
	skynet.fork(function()
		skynet.wakeup("token")
		error("on purpose")
	end)
	probe.events("a waker that raises", 1)

	local puppet = skynet.newservice("puppet")
	skynet.fork(try, "waking a thread that is in a call", skynet.wakeup, (coroutine.running()))
	try("that call", scenario.ask, puppet, "echo", "undisturbed")
end

local function sleeps()
	try("a whole sleep", skynet.sleep, 1)
	try("a negative sleep", skynet.sleep, -1)
	try("a sleep of 1.0", skynet.sleep, 1.0)
	try("a sleep in digits", skynet.sleep, "1")
	try("a fractional sleep", skynet.sleep, 0.5)
	try("a sleep of nil", skynet.sleep, nil)
	skynet.fork(skynet.wakeup, "alarm")
	try("a sleep woken by its token", skynet.sleep, FOREVER, "alarm")

	skynet.fork(skynet.wakeup, (coroutine.running()))
	try("a woken yield", skynet.yield)
	skynet.timeout(2, function()
		event "the real wakeup"
		skynet.wakeup("later")
	end)
	skynet.wait("later")
	event "awake"
	probe.events("its timer does not end the next wait")
end

local function killing()
	local before = skynet.task()
	local sleeper = skynet.fork(skynet.sleep, FOREVER)
	local waiting = waiter("a killed waiter ran", "doomed")
	local unstarted = skynet.fork(event, "a killed fork ran")
	probe.values("killing a fork before it runs", skynet.killthread(unstarted) == unstarted)
	skynet.yield()
	probe.values("tasks", skynet.task() - before)
	probe.values("killing a waiter", skynet.killthread(waiting) == waiting, coroutine.status(waiting))
	probe.values("killing a sleeper", skynet.killthread(sleeper) == sleeper)
	try("killing it again", skynet.killthread, sleeper)
	try("waking the killed", skynet.wakeup, "doomed")
	probe.values("tasks", skynet.task() - before)
	skynet.dispatch("lua", function()
		skynet.fork(skynet.killthread, (coroutine.running()))
		skynet.wait()
	end)
	try("the handler of a call is killed", scenario.ask, skynet.self())
	probe.events("the killed")
end

scenario.run(function()
	scenario.need(skynet.killthread, "skynet.killthread")
	forks()
	wakeups()
	sleeps()
	killing()
	waiter("the first waiter", "shared")
	skynet.yield()
	try("a token that is in use", skynet.wait, "shared")
end)
