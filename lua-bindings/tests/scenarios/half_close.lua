-- Replies after the peer has finished sending. The runner is the peer and judges the reply.
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"

scenario.run(function()
	local id
	loopback.serve(function(accepted) id = accepted end)
	socket.start(scenario.await(function() return id end))
	socket.write(id, "ready\n")
	scenario.check("the request", socket.readall(id), "request")
	scenario.note("the write is accepted", socket.write(id, ("reply"):rep(1 << 20)))
	socket.close(id)
end)
