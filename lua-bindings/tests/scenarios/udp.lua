-- Datagrams keep their boundaries and carry their sender's address.
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

local replies = {}

local function on_reply(data, from)
	replies[#replies + 1] = { data = data, from = from }
end

local function round_trip(client, data)
	socket.write(client, data)
	return scenario.await(function() return table.remove(replies) end)
end

scenario.run(function()
	local server
	server = socket.udp(function(data, from)
		socket.sendto(server, from, "re:" .. data)
	end, loopback.HOST, loopback.PORT)
	local client = socket.udp(on_reply)
	socket.udp_connect(client, loopback.HOST, loopback.PORT)

	local reply = round_trip(client, "hello")
	check("the reply", reply.data, "re:hello")
	local host, port = socket.udp_address(reply.from)
	check("its host", host, loopback.HOST)
	check("its port", port == loopback.PORT, true)
	check("the size of an address", #reply.from, 7)
	local large = scenario.payload(60000)
	check("a large datagram", round_trip(client, large).data, "re:" .. large)

	if socket.udp_dial then
		local dialled = socket.udp_dial(loopback.HOST, loopback.PORT, on_reply)
		check("a dialled socket", round_trip(dialled, "dialled").data, "re:dialled")
	end
end)
