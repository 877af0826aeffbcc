-- What the Lua workloads share. A workload is one script: without arguments it is the node's start
-- service, and with a role it is one of the services that the start service launches.
local skynet = require "skynet.manager"

-- luacheck: read globals SERVICE_NAME
local hpc = skynet.hpc
local NS_PER_MS = 1000000
-- The size of skynet's socket table.
local MAX_CLIENTS = 65536

local measure = { HOST = "127.0.0.1", BACKLOG = 4096, GREETING = "!" }

local function say(line)
	io.stdout:write(line .. "\n")
	io.stdout:flush()
end

-- Reports first, because an error in a service that nobody is calling would only be logged.
function measure.check(condition, problem)
	if not condition then
		say("fail " .. problem)
		error(problem)
	end
end

function measure.setting(key)
	local value = math.tointeger(tonumber(skynet.getenv(key)))
	measure.check(value, "the config does not set " .. key .. " to a count")
	return value
end

-- Makes a stock gate listen on `port`, with this service as its watchdog.
function measure.open_gate(gate)
	skynet.call(gate, "lua", "open", {
		address = measure.HOST,
		port = measure.setting("port"),
		backlog = measure.BACKLOG,
		maxclient = MAX_CLIENTS,
		nodelay = true,
	})
end

function measure.ready()
	say("ready")
end

function measure.finish(format, ...)
	say("result " .. format:format(...))
	skynet.abort()
end

-- Starts this service in `role`, or as `roles.main`.
function measure.start(roles, role, ...)
	local arguments = table.pack(...)
	skynet.start(function()
		local ok, problem = xpcall(roles[role or "main"], debug.traceback, table.unpack(arguments))
		measure.check(ok, tostring(problem))
	end)
end

-- Launches one more service of this script.
function measure.launch_one(role, argument)
	return skynet.newservice(SERVICE_NAME, role, argument)
end

-- Launches `count` of them. Each gets what `argument_for(index)` returns.
function measure.launch(count, role, argument_for)
	local services = {}
	for index = 1, count do
		services[index] = measure.launch_one(role, argument_for and argument_for(index))
	end
	return services
end

-- Repeats `step(number)` until the window closes, and returns how many steps ended inside it.
-- The clock is the system's, so the figure does not depend on the core's.
function measure.repeat_step(window, step)
	local opens, closes = window.opens, window.closes
	local counted, number = 0, 0
	while true do
		number = number + 1
		step(number)
		local now = hpc()
		if now >= closes then
			return counted
		elseif now >= opens then
			counted = counted + 1
		end
	end
end

-- Makes this service a driver for `measure.run`, which repeats `step`.
function measure.drive(step)
	skynet.dispatch("lua", function(_, _, window)
		skynet.retpack(measure.repeat_step(window, step))
	end)
end

-- Calls every driver at once with the window, and reports the sum of the counts that they return.
function measure.run(drivers)
	local window_ms = measure.setting("window_ms")
	local opens = hpc() + measure.setting("warm_up_ms") * NS_PER_MS
	local window = { opens = opens, closes = opens + window_ms * NS_PER_MS }
	local total, starved, pending = 0, 0, #drivers
	for _, driver in ipairs(drivers) do
		skynet.fork(function()
			local ok, counted = pcall(skynet.call, driver, "lua", window)
			measure.check(ok, "a driver failed")
			total = total + counted
			starved = starved + (counted == 0 and 1 or 0)
			pending = pending - 1
			if pending == 0 then
				measure.check(total > 0, "nothing ended inside the window; lengthen it")
				measure.finish("rate=%g starved=%g", total * 1000 / window_ms, starved / #drivers)
			end
		end)
	end
end

-- The server of the call workloads: returns its arguments, after checking each caller's order.
function measure.answer_calls()
	local last_numbers = {}
	skynet.dispatch("lua", function(_, _, caller, number, text)
		measure.check(number == (last_numbers[caller] or 0) + 1, "a call is out of order")
		last_numbers[caller] = number
		skynet.retpack(number, text)
	end)
end

-- Their client: `call(first, second, ...)` is skynet.call or cluster.call with its two addresses.
function measure.drive_calls(call, first, second)
	local caller = skynet.self()
	local text = ("x"):rep(measure.setting("payload"))
	measure.drive(function(number)
		local answered_number, answered_text = call(first, second, caller, number, text)
		measure.check(answered_number == number and answered_text == text, "a call got the wrong answer")
	end)
end

return measure
