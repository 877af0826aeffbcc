-- Each way to read a stream, while it is open and when it ends.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local loopback = require "loopback"
local socket = require "stock" "socket"
local try = probe.try

-- Sends each piece in a packet of its own.
local function trickle(id, ...)
	for _, piece in ipairs { ... } do
		socket.write(id, piece)
		skynet.sleep(2)
	end
end

local function open_stream(connect)
	local client, server = connect()
	try("nodelay", require("skynet.socketdriver").nodelay, client)
	try("write", socket.write, client, "one\n\ntwo\r\nthree--four")
	try("a line", socket.readline, server)
	try("an empty line", socket.readline, server)
	try("a line keeps its CR", socket.readline, server)
	try("a separator of two bytes", socket.readline, server, "--")
	try("some of what is there", socket.read, server, 1)
	try("all that is there", socket.read, server)

	local read = probe.begin(socket.readline, server, "\r\n\r\n")
	trickle(client, "a\r", "\n\r", "b\r\n", "\r", "\n12")
	read("a separator across packets")
	read = probe.begin(socket.read, server, 6)
	trickle(client, "3", "45", "6\0\255.%")
	read("a size across packets")
	try("a separator is plain bytes", socket.readline, server, ".%")

	read = probe.begin(socket.block, server)
	socket.write(client, "x")
	read("block")
	try("block leaves the bytes", socket.read, server)

	socket.write(client, skynet.pack("from a pointer"))
	try("a pointer is written", function() return skynet.unpack(socket.read(server, 15)) end)
	try("lwrite", socket.lwrite, client, { "a", "", "b" })
	try("it arrives", socket.read, server, 2)
	try("writing nil", socket.write, client, nil)
	try("writing a table of tables", socket.write, client, { {} })
	probe.values("header", socket.header("\1"), socket.header("\1\2"), socket.header("\1\2\3\4"))
	try("a header of five bytes", socket.header, "12345")

	read = probe.begin(socket.readline, server)
	try("a second reader", socket.readline, server)
	socket.write(client, "for the first\n")
	read("the first reader")
	try("reading an unknown id", socket.read, 123456)
	try("writing to an unknown id", socket.write, 123456, "x")
	try("blocking on an unknown id", socket.block, 123456)
end

local READERS = {
	{ "read of a size", function(id) return socket.read(id, 100) end },
	{ "readline", socket.readline },
	{ "readall", socket.readall },
}

local function ending_streams(connect)
	for _, reader in ipairs(READERS) do
		local name, read = table.unpack(reader)
		local client, server = connect()
		local waiting = probe.begin(read, server)
		trickle(client, "the ", "rest")
		socket.close(client)
		waiting(name .. " meets the end")
		try(name .. " once more", read, server)

		client, server = connect()
		socket.write(client, "line\nrest")
		socket.close(client)
		scenario.await(function() return socket.disconnected(server) end)
		try(name .. " after the end", read, server)
	end
	local client, server = connect()
	local waiting = probe.begin(socket.block, server)
	socket.close(client)
	waiting("block meets the end")
	try("read after the end", socket.read, server)
end

scenario.run(function()
	scenario.need(socket.onclose, "socket.onclose")
	local connect = loopback.connector()
	open_stream(connect)
	ending_streams(connect)
end)
