-- TCP on the port that the runner chose.
local skynet = require "skynet"
local scenario = require "scenario"
local socket = require "stock" "socket"

local loopback = { HOST = "127.0.0.1", PORT = tonumber(skynet.getenv "port") }

-- Above what the kernel buffers for a peer that does not read (4 MiB by default, tcp_wmem).
loopback.OVERFLOW_SIZE = 16 << 20

function loopback.serve(on_accept)
	local backlog = 256
	local listener = socket.listen(loopback.HOST, loopback.PORT, backlog)
	socket.start(listener, on_accept)
	print("listening")
	return listener
end

-- Returns both ends of a connection, and the listener. The accepted end is not started.
function loopback.pair()
	local accepted
	local listener = loopback.serve(function(id) accepted = id end)
	local client = assert(socket.open(loopback.HOST, loopback.PORT))
	return client, scenario.await(function() return accepted end), listener
end

-- Returns a function that makes a new connection, and returns both of its ends, started.
function loopback.connector()
	local accepted = {}
	loopback.serve(function(id) accepted[#accepted + 1] = id end)
	return function()
		local client = assert(socket.open(loopback.HOST, loopback.PORT))
		return client, socket.start(scenario.await(function() return table.remove(accepted) end))
	end
end

-- Socket requests are served in order, so every earlier one has taken effect when this returns.
function loopback.settle()
	socket.close(assert(socket.open(loopback.HOST, loopback.PORT)))
end

return loopback
