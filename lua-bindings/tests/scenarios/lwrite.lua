-- Queued high-priority writes overtake low-priority ones, and never cut into them.
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

scenario.run(function()
	local client, server = loopback.pair()
	local large = scenario.payload(loopback.OVERFLOW_SIZE)
	socket.lwrite(client, large)
	loopback.settle()
	socket.lwrite(client, "low 1,")
	socket.write(client, "high 1,")
	socket.lwrite(client, "low 2\n")
	socket.write(client, "high 2,")
	socket.start(server)
	check("the write that had begun", socket.read(server, #large), large)
	check("the rest", socket.readline(server), "high 1,high 2,low 1,low 2")
end)
