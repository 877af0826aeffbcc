-- A node that saves when it is stopped. test_lua_stop.py names the `plot`, and reads the file `saved`.
local skynet = require "skynet"
require "skynet.manager"
local core = require "skynet.core"
local queue = require "skynet.queue"
local socket = require "stock" "socket"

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
			if last_words() ~= "stay" then
				skynet.exit()
			end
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

function roles.napping_relay(to)
	local in_turn = queue()
	serve(function()
		in_turn(skynet.sleep, 1)
		skynet.send(tonumber(to), "lua")
	end)
end

-- Passes a save on when the test's server has answered a line. `connects` once, or for each save.
function roles.client(to, connects)
	local function connect() return assert(socket.open("127.0.0.1", tonumber(skynet.getenv "port"))) end
	local in_turn, kept = queue(), connects == "once" and connect()
	serve(function()
		in_turn(function()
			local id = kept or connect()
			socket.write(id, "save\n")
			assert(socket.readline(id))
			if not kept then
				socket.close(id)
			end
		end)
		skynet.send(tonumber(to), "lua")
	end)
end

-- Holds a consumer's call until there is an item for it.
function roles.mailbox()
	local items, waiting = 0, nil
	skynet.dispatch("lua", function(session)
		if session == 0 then
			items = items + 1
		else
			waiting = skynet.response()
		end
		if waiting and items > 0 then
			waiting(true)
			items, waiting = items - 1, nil
		end
	end)
end

function roles.consumer(from, to)
	skynet.fork(function()
		while true do
			skynet.call(tonumber(from), "lua")
			work(10)
			skynet.send(tonumber(to), "lua")
		end
	end)
end

function roles.poller(first, second)
	skynet.fork(function()
		while true do
			skynet.call(tonumber(first), "lua")
			pcall(skynet.call, tonumber(second), "lua")
		end
	end)
end

function roles.idler() serve(function() work(1) end) end

function roles.ticker()
	serve(function()
		while true do
			skynet.sleep(5)
		end
	end)
end

function roles.slow_gate()
	serve(function() end)
	on_stop(-1, function() skynet.sleep(20) end)
end

-- Is told before the agents, and stays to hear them.
function roles.staying_gate()
	local count, told = 0, 0
	serve(function() count = count + 1 end)
	on_stop(-1, function()
		told = told + 1
		record(("told with %d"):format(count))
		if told == 1 then
			core.command("ONSTOP", "1")
			return "stay"
		end
	end)
end

function roles.late_sender(to)
	local message = skynet.packstring()
	roles.kept = setmetatable({}, { __gc = function() core.send(tonumber(to), skynet.PTYPE_LUA, 0, message) end })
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

local function agents(to, how, count)
	local all = {}
	for index = 1, count or AGENTS do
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

function plots.napping()
	launch "slow_gate"
	agents(launch("napping_relay", launch("cache", 1)))
end

function plots.long_polling()
	local mailbox = launch "mailbox"
	launch("consumer", mailbox, launch("cache", 1))
	agents(mailbox)
end

function plots.polled_gate()
	launch("poller", launch "idler", launch "slow_gate")
	agents(launch("cache", 1))
end

function plots.woken_ticker()
	agents(launch "ticker", nil, 1)
	plots.phases()
end

function plots.client()
	local client = launch("client", launch("cache", 1), skynet.getenv "connects")
	agents(client, nil, tonumber(skynet.getenv "saves"))
end

-- The agents' saves find the client busy with one that was sent before the stop.
function plots.busy_client()
	local client = launch("client", launch("cache", 1), "once")
	agents(client)
	for _ = 1, AGENTS do
		skynet.send(client, "lua")
	end
end

function plots.staying_gate() agents(launch "staying_gate") end

function plots.ticking_beside_phases()
	skynet.send(launch "ticker", "lua")
	for phase = 1, 5 do
		launch("cache", phase)
	end
	launch "finalizer"
end

function plots.late_senders()
	local database = launch("database", 1)
	for _ = 1, AGENTS do
		launch("late_sender", database)
	end
	on_stop(0, function() end)
end

-- The save comes from a loop that was running before the stop, so it is no stop mail.
function plots.unmarked_in_a_middle_phase()
	local cache, due = launch("cache", 2), false
	launch("cache", -1)
	skynet.fork(function()
		repeat
			skynet.sleep(1)
		until due
		skynet.sleep(2)
		skynet.send(cache, "lua")
	end)
	serve(function() due = true end)
	agents(skynet.self(), nil, 1)
end

function plots.starts_chatter() on_stop(0, chatter) end

local role, first, second = ...
skynet.start(function()
	if role then
		return roles[role](first, second)
	end
	plots[skynet.getenv "plot"]()
	skynet.error "ready"
end)
