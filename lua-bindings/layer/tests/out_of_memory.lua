-- Runs the API in services that have more and more memory to spare, so that allocations fail at many
-- different places. Each call must end, one way or the other, and the node must live.
local skynet = require "skynet.manager"
local socket = require "skynet.socket"

-- luacheck: read globals SERVICE_NAME
local role = ...
local HOST, LIMIT = "127.0.0.1", 256 * 1024
local MOST_SPARE, STEP = 40000, 64

local function work(parent, port)
	local record = { name = ("n"):rep(100), list = { 1, 2.5, { true } } }
	assert(skynet.call(parent, "lua", record).name == record.name)
	for _ = 1, 20 do
		skynet.fork(skynet.yield)
	end
	skynet.timeout(0, function()
		error({})
	end)
	local proxy = setmetatable({}, {
		__pairs = function()
			return next, record
		end,
	})
	assert(coroutine.wrap(skynet.packstring)(proxy))
	local id = assert(socket.open(HOST, port))
	socket.write(id, { record.name, "\n" })
	assert(socket.readline(id) == record.name)
	socket.close(id)
	skynet.error(#socket.netstat(), skynet.task(), skynet.address(parent))
	require("skynet.queue")()(skynet.response(), true, "done")
end

local function victim()
	local ballast
	skynet.dispatch("lua", function(_, parent, spare, port)
		-- Building a string takes twice its size for a moment, so the pieces shrink.
		repeat
			collectgarbage()
			local room = LIMIT - spare - math.floor(collectgarbage("count") * 1024)
			ballast = { ballast, ("x"):rep(room // 3) }
		until room < 300
		work(parent, port)
	end)
end

local function serve_echo(id)
	if socket.start(id) then
		socket.write(id, (socket.readline(id) or "") .. "\n")
		socket.readall(id)
		socket.close(id)
	end
end

local function sweep()
	skynet.dispatch("lua", function(_, _, ...)
		skynet.retpack(...)
	end)
	local listener, _, port = socket.listen(HOST, 0)
	socket.start(listener, function(id)
		skynet.fork(serve_echo, id)
	end)
	local failed = 0
	for spare = 0, MOST_SPARE, STEP do
		local service = skynet.newservice(SERVICE_NAME, "victim")
		-- Without memory a socket's event can be lost, and then only the kill ends the call.
		local watchdog = skynet.timeout(10, function()
			skynet.kill(service)
		end)
		failed = failed + (pcall(skynet.call, service, "lua", spare, port) and 0 or 1)
		skynet.killthread(watchdog)
		skynet.kill(service)
	end
	assert(failed > 0, "memory never ran out")
	assert(skynet.call(skynet.newservice(SERVICE_NAME, "victim"), "lua", LIMIT // 2, port) == "done")
	return ("%d of %d ran out"):format(failed, MOST_SPARE // STEP + 1)
end

if role == "victim" then
	skynet.memlimit(LIMIT)
	skynet.start(victim)
else
	skynet.start(function()
		print(xpcall(sweep, debug.traceback))
		skynet.abort()
	end)
end
