-- The owner is warned when unsent data piles up, and told when it has drained.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

local PIECE = 256 << 10

scenario.run(function()
	local client, server = loopback.pair()
	local sizes = {}
	socket.warning(client, function(_, kibibytes) sizes[#sizes + 1] = kibibytes end)
	for _ = 1, loopback.OVERFLOW_SIZE // PIECE do
		socket.write(client, ("x"):rep(PIECE))
	end
	scenario.await(function() return (sizes[#sizes] or 0) >= 8192 end)
	check("the first warning is for 1 MiB", sizes[1] // 1024, 1)

	socket.start(server)
	check("everything arrives", #socket.read(server, loopback.OVERFLOW_SIZE), loopback.OVERFLOW_SIZE)
	-- v1.0 has no STAT, warns on every write and never reports the drain.
	if skynet.stat then
		scenario.await(function() return sizes[#sizes] == 0 end)
		for i, kibibytes in ipairs(sizes) do
			sizes[i] = kibibytes // 1024
		end
		check("warnings in MiB", table.concat(sizes, " "), "1 2 4 8 0")
	end
end)
