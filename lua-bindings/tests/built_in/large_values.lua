-- What skynet can write or pack, the built-in layer can too.
local skynet = require "skynet"
local socket = require "skynet.socket"
local scenario = require "scenario"
local loopback = require "loopback"
local check = scenario.check

-- Lua's stack holds a million values. The others are around the length of the runs that are joined.
local LIST_LENGTHS = { 65535, 65536, 65537, 2500000 }
local MEBIBYTES = 300

scenario.run(function()
	local client, server = loopback.connector()()
	local pieces = {}
	for _, length in ipairs(LIST_LENGTHS) do
		for i = #pieces + 1, length do
			pieces[i] = i % 251 == 0 and i or string.char(i % 251)
		end
		local whole = table.concat(pieces)
		socket.write(client, pieces)
		check("a list of " .. length, socket.read(server, #whole), whole)
	end
	pieces[#pieces + 1] = true
	check("a long list with a bad piece", pcall(socket.write, client, pieces), false)

	local mebibyte, list = ("x"):rep(1 << 20), {}
	for i = 1, MEBIBYTES do
		list[i] = mebibyte
	end
	local message, size = skynet.pack(list)
	skynet.trash(message, size)
	check("mebibytes packed", size >> 20, MEBIBYTES)
end)
