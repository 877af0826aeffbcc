-- What skynet.newservice waits for, and skynet.init.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local write_script = require "write_script"
local try, ask = probe.try, scenario.ask

local cast = {}

function cast.slow()
	local steps = {}
	local function step(name)
		return function()
			skynet.sleep(1)
			steps[#steps + 1] = name
		end
	end
	skynet.init(step "first init")
	skynet.start(function()
		step "start" ()
		skynet.dispatch("lua", function() skynet.retpack(table.concat(steps, ", ")) end)
	end)
	skynet.init(step "second init")
	steps[#steps + 1] = "end of the script"
end

function cast.failing_init()
	skynet.init(function() error("on purpose") end)
	skynet.start(function() end)
end

function cast.failing_late(parent)
	skynet.start(function()
		ask(tonumber(parent), skynet.self())
		error("on purpose")
	end)
end

function cast.failing_fork()
	skynet.start(function()
		skynet.fork(error, "on purpose")
		skynet.yield()
	end)
end

function cast.failing_child()
	skynet.start(function() roles.launch("failing_init") end)
end

function cast.waiting(parent)
	skynet.start(function()
		skynet.dispatch("lua", function() skynet.retpack("served while starting") end)
		skynet.send(tonumber(parent), "lua", skynet.self())
		skynet.wait()
	end)
end

local function launches(role)
	return math.type(roles.launch(role, skynet.self()))
end

local function modules()
	write_script("yielding_module", [[
		local skynet, probe = require "skynet", require "probe"
		skynet.init(function() probe.event "init" end)
		skynet.yield()
		probe.event "loaded"
		return { name = ... }
	]])
	local first = probe.begin(require, "yielding_module")
	try("a module that yields, required twice at once", require, "yielding_module")
	first("the other require")
	probe.events("it ran once")
	write_script("empty_module", "")
	try("a module that returns nothing", require, "empty_module")
	write_script("circular_module", 'require "circular_module"')
	try("a module that requires itself", require, "circular_module")
	try("skynet.init outside a module, after the start", skynet.init, print)
end

function cast.main()
	local child
	skynet.dispatch("lua", function(session, _, address)
		child = address
		if session ~= 0 then
			skynet.retpack()
		end
	end)
	try("the order of a start", ask, roles.launch("slow"))
	try("an init function raises", launches, "failing_init")
	try("the start function raises after a call", launches, "failing_late")
	try("that service is gone", ask, child)
	try("a fork of the start function raises", launches, "failing_fork")
	try("the service's own launch fails", launches, "failing_child")

	child = nil
	local launch = probe.begin(launches, "waiting")
	try("a call during the start", ask, scenario.await(function() return child end))
	try("another launch meanwhile", launches, "slow")
	skynet.kill(child)
	launch("killed during the start")

	-- Before v1.5 a module cannot yield.
	if skynet.killthread then
		modules()
	end
end

roles.play(cast, ...)
