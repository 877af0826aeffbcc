-- Whatever a coroutine is blocked on, and however it is given up, what it held is released.
-- luacheck: read globals coroutine.close
local skynet = require "skynet"
local socket = require "skynet.socket"
local queue = require "skynet.queue"
local nested = require "skynet.coroutine"
local scenario = require "scenario"
local loopback = require "loopback"
local roles = require "roles"
local write_script = require "write_script"
local check = scenario.check

local cast = {}

-- Blocks in a plain coroutine, whose yield is not passed on.
local function stray(block)
	coroutine.resume(coroutine.create(block))
end

-- Runs `act` on a task as soon as that has blocked, before any message can wake it.
local function once_blocked(act, ...)
	skynet.fork(act, skynet.fork(...))
end

-- Closes `thread` once it has blocked inside a task.
local function close_inside(thread)
	skynet.fork(nested.resume, thread)
	skynet.fork(nested.close, thread)
end

-- Each runs block() in a new task, and gives it up.
local ENDINGS = {
	returns = function(block) skynet.fork(stray, block) end,
	raises = function(block) skynet.fork(function() error(stray(block)) end) end,
	blocks_again = function(block) skynet.fork(function() skynet.wait(stray(block)) end) end,
	returns_two_deep = function(block) skynet.fork(stray, nested.wrap(block)) end,
	is_killed = function(block) once_blocked(skynet.killthread, block) end,
	is_killed_two_deep = function(block) once_blocked(skynet.killthread, nested.wrap(nested.wrap(block))) end,
	is_closed = function(block) once_blocked(coroutine.close, block) end,
	is_closed_inside = function(block) close_inside(nested.create(block)) end,
	is_closed_two_deep = function(block) close_inside(nested.create(nested.wrap(block))) end,
	is_resumed = function(block) once_blocked(coroutine.resume, block) end,
}

local function give_up(ending, f, first, second)
	ENDINGS[ending](function() f(first, second) end)
	skynet.yield()
end

-- Each takes an ending and a connector, and tells whether all is well afterwards.
local WAITS = {}

for _, name in ipairs { "read", "readline", "readall", "block" } do
	WAITS[name] = function(ending, connect)
		local client, server = connect()
		give_up(ending, socket[name], client)
		skynet.fork(socket.write, server, "later")
		local ok, data = pcall(socket.read, client, 5)
		return ok and data == "later"
	end
end

-- The sockets of one type, once every earlier request has been served.
local function count_of(kind, connect)
	connect()
	local count = 0
	for _, info in ipairs(socket.netstat()) do
		count = count + (info.type == kind and 1 or 0)
	end
	return count
end

function WAITS.listen(ending, connect)
	local before = count_of("LISTEN", connect)
	give_up(ending, socket.listen, loopback.HOST, 0)
	return count_of("LISTEN", connect) == before
end

function WAITS.open(ending)
	local listener, host, port = socket.listen(loopback.HOST, 0)
	local accepted
	socket.start(listener, function(id) accepted = id end)
	give_up(ending, socket.open, host, port)
	return not socket.read(socket.start(scenario.await(function() return accepted end)))
end

function WAITS.close(ending, connect)
	local client = connect()
	give_up(ending, socket.close, client)
	return socket.invalid(client)
end

function WAITS.inside_a_queue(ending)
	local lock, entered = queue(), false
	give_up(ending, lock, skynet.wait)
	skynet.fork(lock, function() entered = true end)
	skynet.yield()
	return entered
end

function WAITS.in_line_for_a_queue(ending)
	local lock = queue()
	lock(give_up, ending, lock, error)
	return lock(function() return true end)
end

function WAITS.require(ending)
	write_script(ending, 'if not TRIED[...] then TRIED[...] = true require("skynet").wait() end return true')
	give_up(ending, require, ending)
	return require(ending)
end

function WAITS.wait(ending)
	give_up(ending, skynet.wait, "token")
	return not skynet.wakeup("token")
end

local function sorted_keys(map)
	local keys = {}
	for key in pairs(map) do
		keys[#keys + 1] = key
	end
	table.sort(keys)
	return ipairs(keys)
end

local function own_next_read(connect)
	local client, server = connect()
	stray(function() socket.read(client, 2) end)
	skynet.fork(socket.write, server, "later")
	check("the same task reads again", socket.read(client, 5), "later")
end

local function killed_at_its_turn()
	local lock, waiter = queue(), nil
	lock(function()
		waiter = skynet.fork(lock, error)
		skynet.yield()
	end)
	skynet.killthread(waiter)
	check("a queue whose next holder is killed", lock(tostring, "free"), "free")
end

local function woken_but_not_resumed(connect)
	local lock, client, server = queue(), connect()
	skynet.fork(function() coroutine.yield(stray(function() lock(socket.read, client) end)) end)
	skynet.yield()
	socket.write(server, "ab")
	check("a task passes the yield on, but not the wakeup", lock(socket.read, client, 2), "ab")
end

local function resumer_of_a_closed_coroutine()
	local inner, outcome = nested.create(skynet.wait), nil
	local before = skynet.task()
	skynet.fork(nested.wrap(function()
		local resumed = nested.resume(inner)
		skynet.yield()
		outcome = resumed
	end))
	skynet.yield()
	check("a blocked coroutine can be closed", nested.close(inner), true)
	skynet.yield()
	skynet.yield()
	check("its resumer goes on with a failure, and can block again", outcome, false)
	check("no task is left", skynet.task(), before)
end

local function closed_by_its_resumer(connect)
	local client, server = connect()
	local reader = coroutine.create(function()
		local _ <close> = setmetatable({}, { __close = function() error("in closing", 0) end })
		socket.read(client, 2)
	end)
	coroutine.resume(reader)
	check("the error of a variable is kept", select(2, coroutine.close(reader)), "in closing")
	skynet.fork(socket.write, server, "later")
	check("a task closes its own blocked reader", socket.read(client, 5), "later")
end

function cast.killed_start()
	skynet.start(function()
		skynet.fork(skynet.killthread, (coroutine.running()))
		skynet.wait()
	end)
end

function cast.main()
	rawset(_G, "TRIED", {})
	local connect = loopback.connector()
	for _, wait in sorted_keys(WAITS) do
		for _, ending in sorted_keys(ENDINGS) do
			check(wait .. ", " .. ending, WAITS[wait](ending, connect), true)
		end
	end
	own_next_read(connect)
	resumer_of_a_closed_coroutine()
	closed_by_its_resumer(connect)
	killed_at_its_turn()
	woken_but_not_resumed(connect)
	check("a launch whose start function is killed", pcall(roles.launch, "killed_start"), false)
end

roles.play(cast, ...)
