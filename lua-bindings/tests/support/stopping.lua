-- A node that saves when it is stopped. test_lua_stop.py names the `plot`, and reads the file `saved`.
local skynet = require "skynet"
require "skynet.manager"
local core = require "skynet.core"
local queue = require "skynet.queue"

local AGENTS = 200
local roles, plots = {}, {}

local function launch(role, ...)
	return skynet.newservice("stopping", role, ...)
end

local function work(milliseconds)
	local finish = skynet.now() + milliseconds // 10
	for _ = 1, milliseconds * 20000 do end
	while skynet.now() < finish do end
end

local function record(text)
	local file = assert(io.open("saved", "a"))
	file:write(text, "\n")
	file:close()
end

local function on_stop(phase, last_words)
	skynet.register_protocol {
		name = "system",
		id = skynet.PTYPE_SYSTEM,
		unpack = function() end,
		dispatch = function()
			last_words()
			skynet.exit()
		end,
	}
	core.command("ONSTOP", tostring(phase))
end

local function serve(handle)
	skynet.dispatch("lua", function(session, _, ...)
		handle(...)
		if session ~= 0 then
			skynet.ret()
		end
	end)
end

function roles.database(milliseconds)
	serve(function()
		work(tonumber(milliseconds))
		record "saved"
	end)
end

function roles.relay(to)
	serve(function() skynet.send(tonumber(to), "lua") end)
end

-- Each save waits for the one before, so the last is hundreds of hops from the stop.
function roles.serial_relay(to)
	local in_turn = queue()
	serve(function() in_turn(skynet.call, tonumber(to), "lua") end)
end

function roles.cache(phase)
	local count = 0
	serve(function() count = count + 1 end)
	on_stop(phase, function() record(("flushed %d"):format(count)) end)
end

function roles.agent(to, how)
	to = tonumber(to)
	local function save() skynet.send(to, "lua") end
	if how == "early" then
		serve(save)
	end
	on_stop(0, function()
		if how == "late" then
			skynet.sleep(20)
		end
		if how == "finalizer" then
			local message = skynet.packstring()
			roles.kept = setmetatable({}, { __gc = function() core.send(to, skynet.PTYPE_LUA, 0, message) end })
		elseif how ~= "early" then
			save()
		end
	end)
end

function roles.finalizer()
	roles.kept = setmetatable({}, {
		__gc = function()
			work(10)
			record "saved"
		end,
	})
end

function roles.bouncer()
	skynet.dispatch("lua", function(_, source) skynet.send(source, "lua") end)
end

local function chatter()
	skynet.redirect(launch "bouncer", launch "bouncer", "lua", 0, skynet.pack())
end

local function agents(to, how)
	local all = {}
	for index = 1, AGENTS do
		all[index] = launch("agent", to, how)
	end
	return all
end

function plots.direct() agents(launch("database", 1)) end

function plots.late() agents(launch("relay", launch("database", 1)), "late") end

function plots.finalizer() agents(launch("database", 1), "finalizer") end

function plots.relayed_beside_chatter()
	chatter()
	local first = launch("database", 1)
	for _ = 1, 20 do
		first = launch("relay", first)
	end
	agents(first)
end

function plots.serial_beside_chatter()
	chatter()
	agents(launch("serial_relay", launch("database", 10)))
end

function plots.sent_before_the_signal()
	chatter()
	for _, agent in ipairs(agents(launch("relay", launch("relay", launch("database", 10))), "early")) do
		skynet.send(agent, "lua")
	end
end

function plots.aborted()
	local database = launch("database", 1)
	on_stop(0, function()
		for _ = 1, AGENTS do
			skynet.send(database, "lua")
		end
		skynet.abort()
	end)
end

function plots.releases()
	for _ = 1, AGENTS do
		launch "finalizer"
	end
	on_stop(0, function() end)
end

function plots.phases() agents(launch("relay", launch("cache", 1))) end

function plots.one_phase() agents(launch("cache", 0), "late") end

function plots.starts_chatter() on_stop(0, chatter) end

local role, first, second = ...
skynet.start(function()
	if role then
		return roles[role](first, second)
	end
	plots[skynet.getenv "plot"]()
	skynet.error "ready"
end)
