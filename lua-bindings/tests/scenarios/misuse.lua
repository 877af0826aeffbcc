-- Unusual handlers, protocols and places to block in.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local try, ask = probe.try, scenario.ask

local MANY = 5000

local function odd_handlers(self)
	local function callable(f)
		return setmetatable({}, { __call = function(_, ...) return f(...) end })
	end
	skynet.fork(callable(probe.event), "fork")
	skynet.timeout(0, callable(function() probe.event "timer" end))
	probe.events("callable tables", 2)
	skynet.dispatch("lua", callable(function() skynet.retpack("handled") end))
	try("one as a handler", ask, self)
	skynet.dispatch("lua", "not a function")
	try("a string as a handler", ask, self)

	local function recurse()
		return 1 + recurse()
	end
	skynet.dispatch("lua", recurse)
	try("a handler that overflows its stack", ask, self)
	skynet.dispatch("lua", function()
		error(setmetatable({}, { __tostring = function() return "an error object" end }))
	end)
	try("a handler that raises an object", ask, self)
	skynet.dispatch("lua", function(_, _, depth) skynet.retpack(depth == 0 and 0 or 1 + ask(self, depth - 1)) end)
	try("calls to oneself, nested", ask, self, MANY)
end

local function odd_protocols(self)
	local protocol = { name = "odd", id = 99, pack = skynet.pack, unpack = skynet.unpack }
	skynet.register_protocol(protocol)
	protocol.dispatch = function(_, _, ...) skynet.retpack(...) end
	try("a handler set as a field", skynet.call, self, "odd", "set")
	protocol.pack = function(...)
		skynet.yield()
		return skynet.pack(...)
	end
	try("a packer that yields", skynet.call, self, "odd", "packed late")
	protocol.pack = function() end
	try("a packer that gives nothing", skynet.call, self, "odd")
	protocol.pack = error
	try("a packer that raises", skynet.send, self, "odd", "on purpose")
end

local function odd_places(puppet)
	local function call()
		return ask(puppet, "echo", "x")
	end
	try("a call from a metamethod", function() return setmetatable({}, { __index = call }).field end)
	try("a call from an iterator", function()
		for value in call do -- luacheck: ignore 512
			return value
		end
	end)
	try("a call under xpcall", xpcall, call, print)
	setmetatable({}, { __gc = function() skynet.send(puppet, "lua", "record", "from a finaliser") end })
	collectgarbage()
	try("a send from a finaliser", ask, puppet, "records")
	-- Last, because stock skynet goes on taking this thread for a sleeper.
	try("a sleep under a C function", table.sort, { 1, 2 }, function() skynet.sleep(100000) end)
end

scenario.run(function()
	scenario.need(skynet.killthread, "skynet.killthread")
	local puppet = skynet.newservice("puppet")
	probe.values("many values", select("#", ask(puppet, "echo", table.unpack({}, 1, MANY))))
	skynet.fork(function(...) probe.event(select("#", ...)) end, table.unpack({}, 1, MANY))
	probe.events("many arguments to a fork", 1)
	odd_handlers(skynet.self())
	odd_protocols(skynet.self())
	odd_places(puppet)
end)
