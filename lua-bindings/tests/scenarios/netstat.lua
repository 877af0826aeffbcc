-- socket.netstat reads a struct whose layout changed in v1.4.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

local function netstat()
	local by_id = {}
	for _, info in ipairs(socket.netstat()) do
		by_id[info.id] = info
	end
	return by_id
end

scenario.run(function()
	if not socket.netstat then
		scenario.skip("this release has no socket.netstat")
	end
	local client, server, listener = loopback.pair()
	local address = loopback.HOST .. ":" .. loopback.PORT
	check("an unstarted socket is left out", netstat()[server], nil)
	socket.start(server)
	socket.write(client, "12345")
	socket.read(server, 5)
	local udp = socket.udp(function() end, loopback.HOST, loopback.PORT)
	local sockets = scenario.await(function()
		local found = netstat()
		return found[udp] and found[client].write > 0 and found
	end)

	check("the listener", sockets[listener].type, "LISTEN")
	check("its address", sockets[listener].sock == address, true)
	check("its accepts", sockets[listener].accept, 1)
	check("the client", sockets[client].type, "TCP")
	check("its peer", sockets[client].peer == address, true)
	check("its owner", sockets[client].address == skynet.self(), true)
	check("bytes written", sockets[client].write, 5)
	check("bytes read", sockets[server].read, 5)
	check("the time of the read is past", sockets[server].rtime <= skynet.now(), true)
	check("the UDP socket", sockets[udp].type, "UDP")
	scenario.note("reading", sockets[server].reading)
	scenario.note("writing", sockets[server].writing)

	socket.close(server)
	socket.close(client)
	scenario.await(function() return not netstat()[server] and not netstat()[client] end)
	check("the listener outlives them", netstat()[listener].type, "LISTEN")
end)
