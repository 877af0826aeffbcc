-- Listening, closing, shutting down, abandoning and limiting a socket.
local scenario = require "scenario"
local probe = require "probe"
local loopback = require "loopback"
local socket = require "stock" "socket"
local try = probe.try

local function state(label, id)
	probe.values(label .. ": invalid, disconnected", socket.invalid(id), (socket.disconnected(id)))
end

local function closing(connect)
	local client, server = connect()
	state("open", server)
	try("starting it twice", socket.start, server)
	try("close_fd on a started socket", socket.close_fd, server)
	socket.onclose(server, function(id) probe.event("onclose " .. tostring(id == server)) end)
	try("close", socket.close, client)
	state("closed", client)
	try("closing twice", socket.close, client)
	try("reading the closed", socket.read, client)
	probe.events("the peer", 1)
	state("closed by the peer", server)
	socket.close(server)
	state("closed by both", server)

	client, server = connect()
	local read = probe.begin(socket.read, server, 10)
	try("close while another thread reads", socket.close, server)
	read("that read")
	try("the peer", socket.read, client)

	client, server = connect()
	read = probe.begin(socket.readline, server)
	try("shutdown", socket.shutdown, server)
	read("a read at the shutdown")
	state("shut down", server)
	try("the peer", socket.read, client)
	try("shutting down an unknown id", socket.shutdown, 123456)
end

local function abandoning(connect)
	local client, server = connect()
	local read = probe.begin(socket.read, server)
	try("abandon", socket.abandon, server)
	read("a read at the abandon")
	state("abandoned", server)
	probe.values("starting it again", socket.start(server) == server)
	socket.write(client, "still open\n")
	try("it reads", socket.readline, server)
	socket.abandon(server)
	try("close_fd", socket.close_fd, server)
	try("the peer", socket.read, client)
end

local function limiting(connect)
	local client, server = connect()
	try("limit", socket.limit, server, 10)
	socket.write(client, "123456789\n")
	try("a line within the limit", socket.readline, server)
	local read = probe.begin(function() return #socket.read(server, 1000) end)
	socket.write(client, ("x"):rep(1000))
	read("a read of a size is not limited")
	read = probe.begin(socket.readline, server)
	socket.write(client, "12345678901")
	read("a line beyond the limit")
	try("the peer", socket.read, client)
	try("limiting an unknown id", socket.limit, 123456, 10)
	try("a warning for an unknown id", socket.warning, 123456, print)
end

local function listening()
	local listener, host, port = socket.listen(loopback.HOST, 0)
	probe.values("listening on any port", host, math.type(port), port ~= 0)
	if not port then
		return
	end
	local accepts = 0
	probe.values("start returns the listener", listener == socket.start(listener, function(id, peer)
		accepts = accepts + 1
		probe.event((peer:gsub("%d+$", "PORT")))
		socket.close_fd(id)
		assert(accepts > 1, "on purpose")
	end))
	try("a connection that is turned away", socket.read, socket.open(host, port))
	try("host and port in one string", socket.read, socket.open(host .. ":" .. port))
	probe.events("accepted, though the first handler raised", 2)
	try("an address with no port", socket.open, host)
	try("closing the listener", socket.close, listener)
	try("connecting to it", socket.open, host, port)
end

local function datagrams()
	local function on_datagram(data) probe.event(("%q"):format(data)) end
	local server = socket.udp(on_datagram, loopback.HOST, loopback.PORT)
	local client = socket.udp(on_datagram)
	socket.udp_connect(client, loopback.HOST, loopback.PORT)
	socket.write(client, "one")
	socket.write(client, { "t", "wo" })
	probe.events("datagrams", 2)
	try("an address of the wrong size", socket.udp_address, "x")
	try("closing a UDP socket", socket.close, server)
	state("closed UDP", server)
	if socket.udp_listen then
		socket.udp_listen(loopback.HOST, loopback.PORT, on_datagram)
		socket.write(client, "three")
		probe.events("udp_listen on the freed port", 1)
	end
end

scenario.run(function()
	scenario.need(socket.onclose, "socket.onclose")
	local connect = loopback.connector()
	closing(connect)
	abandoning(connect)
	limiting(connect)
	listening()
	datagrams()
end)
