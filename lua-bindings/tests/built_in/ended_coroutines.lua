-- A coroutine that fails, is killed or outlives its service leaves nothing behind.
local skynet = require "skynet"
local socket = require "skynet.socket"
local scenario = require "scenario"
local loopback = require "loopback"
local roles = require "roles"
local check = scenario.check

local cast = {}

local function kill_a_reader(id)
	local reader = skynet.fork(socket.read, id, 2)
	skynet.yield()
	skynet.killthread(reader)
end

local function killed_readers(connect)
	local client, server = connect()
	kill_a_reader(client)
	collectgarbage()
	-- One of these gets the dead reader's address.
	local woken = 0
	for _ = 1, 200 do
		skynet.fork(function()
			skynet.wait()
			woken = woken + 1
		end)
	end
	skynet.yield()
	socket.write(server, "ab")
	check("another may read", socket.read(client, 2), "ab")
	check("nobody else is woken", woken, 0)

	kill_a_reader(client)
	socket.limit(client, 100)
	socket.write(server, ("x"):rep(5000))
	scenario.await(function() return socket.disconnected(client) end)
	check("the limit holds again", socket.disconnected(client), true)
end

local function mistakes()
	local failed = skynet.fork(error, "on purpose")
	skynet.yield()
	check("a fork that failed", coroutine.status(failed), "dead")

	local puppet, resumed = skynet.newservice("puppet"), nil
	skynet.timeout(0, function()
		local call = coroutine.create(skynet.call)
		coroutine.resume(call, puppet, "lua", "hold")
		resumed = { coroutine.resume(call) }
	end)
	scenario.await(function() return resumed end)
	check("a call that other code resumes in a timer raises", resumed[1], false)

	local ok, cause = pcall(skynet.request { puppet, "lua", print }:select())
	check("select raises for what cannot be packed", not ok and cause:find("function") ~= nil, true)
end

function cast.leaver()
	roles.serve {
		leave = function()
			local respond = skynet.response()
			local _ <close> = setmetatable({}, { __close = function() respond(true, "saved") end })
			skynet.fork(skynet.exit)
			skynet.wait()
		end,
	}
end

function cast.main()
	local connect = loopback.connector()
	killed_readers(connect)
	mistakes()
	check("a variable that exit closes may answer", scenario.ask(roles.launch("leaver"), "leave"), "saved")
end

roles.play(cast, ...)
