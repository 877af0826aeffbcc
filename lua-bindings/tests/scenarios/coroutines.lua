-- skynet.coroutine: coroutines of the user's own, inside which skynet may block.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local try, ask = probe.try, scenario.ask

local function values(co, puppet)
	local thread = co.create(function(...)
		local answer = co.yield(ask(puppet, "echo", ...))
		skynet.sleep(1)
		co.yield("SUSPEND", "USER")
		return answer, nil
	end)
	try("before it runs", co.status, thread)
	try("a call, then a yield", co.resume, thread, 1, nil, 3)
	try("yielding skynet's own words", co.resume, thread, "answer")
	try("its return", co.resume, thread)
	try("afterwards", co.status, thread)
	try("resuming the dead", co.resume, thread)
	try("an error", co.resume, co.create(function() error({ "a table" }) end))
	probe.values("a failed call", (co.resume(co.create(ask), puppet, "raise")))
	probe.values("resuming a plain coroutine", (co.resume(coroutine.create(print))))

	local doubled = co.wrap(function()
		for number in co.wrap(function()
			for i = 1, 3 do
				co.yield(ask(puppet, "echo", i))
			end
		end) do
			skynet.yield()
			co.yield(2 * number)
		end
	end)
	probe.values("nested generators", doubled(), doubled(), doubled(), doubled())
	try("a finished generator", doubled)
	probe.error("an error through wrap", "on purpose", co.wrap(error), "on purpose")
	try("plain coroutines still work", coroutine.wrap(function(...) coroutine.yield(...) end), "SUSPEND", 2)
end

local function threads(co)
	local root = coroutine.running()
	probe.values("thread, outside", co.thread() == root, select(2, co.thread()))
	co.wrap(function()
		local outer = co.running()
		co.wrap(function()
			probe.values("thread, two deep", co.thread() == root, select(2, co.thread()))
			probe.values("statuses from inside", co.status(co.running()), co.status(outer), co.isyieldable())
		end)()
	end)()

	local blocked = co.create(function()
		skynet.wait()
		return "woken"
	end)
	local resumed = probe.begin(co.resume, blocked)
	try("while skynet blocks it", co.status, blocked)
	probe.values("resuming it then", (co.resume(blocked)))
	try("waking it", skynet.wakeup, blocked)
	resumed("its resumer")

	skynet.dispatch("lua", function() co.wrap(skynet.retpack)("from inside") end)
	try("a reply from a coroutine", ask, skynet.self())

	local suspended = co.create(co.yield)
	co.resume(suspended)
	try("closing", co.close, suspended)
	try("once closed", co.status, suspended)
end

scenario.run(function()
	scenario.need(skynet.ignoreret, "skynet.ignoreret")
	local co = require "skynet.coroutine"
	values(co, skynet.newservice("puppet"))
	threads(co)
end)
