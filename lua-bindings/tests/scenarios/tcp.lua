-- Connecting, reading, writing and closing.
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

scenario.run(function()
	local client, server, listener = loopback.pair()
	check("listening twice", pcall(socket.listen, loopback.HOST, loopback.PORT), false)
	socket.write(client, "sent before start\n")
	socket.start(server)
	check("early data waits", socket.readline(server), "sent before start")
	socket.write(server, { "in ", "three ", "pieces\n" })
	check("a table of strings", socket.readline(client), "in three pieces")

	local lines = {}
	for i = 1, 20000 do
		lines[i] = i .. "\n"
		socket.write(client, lines[i])
	end
	local joined = table.concat(lines)
	check("small writes keep their order", socket.read(server, #joined), joined)

	local large = scenario.payload(loopback.OVERFLOW_SIZE)
	check("close sends what is queued", scenario.count_successes(2, function(side)
		if side == 1 then
			return socket.read(server, #large) == large
		end
		socket.write(client, large)
		socket.close(client)
		return true
	end), 2)
	check("then the stream ends", socket.read(server), false)
	socket.close(server)

	client = socket.open("localhost", loopback.PORT)
	check("connecting by name", client ~= nil, true)
	socket.close(client)
	socket.close(listener)
	local refused, reason = socket.open(loopback.HOST, loopback.PORT)
	check("connecting after the listener closed", refused, nil)
	check("the reason", reason, "Connection refused")
	check("starting an unknown id", socket.start(12345), nil)
end)
