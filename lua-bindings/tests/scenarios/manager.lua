-- skynet.manager: launch, names, the exit monitor, filter and forward_type.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local try, ask = probe.try, scenario.ask

local FORWARDED = 100

local cast = {}

function cast.filtered()
	local seen = 0
	skynet.filter(function(protocol, ...)
		seen = seen + (protocol == skynet.PTYPE_LUA and 1 or 0)
		return protocol, ...
	end, function()
		skynet.dispatch("lua", function() skynet.retpack(seen) end)
	end)
end

-- Passes each request and its reply on without unpacking or copying them.
function cast.proxy(target)
	skynet.register_protocol { name = "forwarded", id = FORWARDED, unpack = function(...) return ... end }
	local map = { [skynet.PTYPE_LUA] = FORWARDED, [skynet.PTYPE_RESPONSE] = skynet.PTYPE_RESPONSE }
	skynet.forward_type(map, function()
		skynet.dispatch("forwarded", function(_, _, message, size)
			skynet.ret(skynet.rawcall(tonumber(target), "lua", message, size))
		end)
	end)
end

function cast.undertaker()
	local dead = {}
	skynet.register_protocol {
		name = "client",
		id = skynet.PTYPE_CLIENT,
		unpack = function() end,
		dispatch = function(_, source) dead[source] = true end,
	}
	roles.serve { is_dead = function(address) skynet.retpack(dead[address]) end }
end

function cast.main()
	scenario.need(skynet.ignoreret, "skynet.ignoreret")
	probe.values("the module is skynet", require "skynet.manager" == skynet)
	local puppet = skynet.launch("snlua", "puppet", "launched", 1)
	try("launch, which does not wait", scenario.await, function()
		local ok, arguments = pcall(ask, puppet, "arguments")
		return ok and arguments
	end)
	try("launching a missing script", function() return math.type(skynet.launch("snlua", "no_such_script")) end)

	try("register", skynet.register, ".myself")
	probe.values("its address", skynet.localname(".myself") == skynet.self())
	try("a name like an address", skynet.register, ":name")
	try("a global name in digits", skynet.register, "123")
	try("a global name that is too long", skynet.register, ("N"):rep(20))
	try("localname without a dot", skynet.localname, "myself")

	local filtered = roles.launch("filtered")
	probe.values("a filter sees each message", ask(filtered), ask(filtered))
	local proxy = roles.launch("proxy", puppet)
	try("through a proxy", ask, proxy, "echo", "there and back", { 1 })
	try("an error through it", ask, proxy, "raise")

	local undertaker = skynet.monitor("manager undertaker")
	try("kill by an address in hex", skynet.kill, skynet.address(puppet))
	try("the monitor has heard", ask, undertaker, "is_dead", puppet)
	try("and not of the living", ask, undertaker, "is_dead", proxy)
end

roles.play(cast, ...)
