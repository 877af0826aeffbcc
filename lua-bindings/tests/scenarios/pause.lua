-- A paused socket is not read until its owner asks for more.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

local function bytes_read(id)
	for _, info in ipairs(socket.netstat()) do
		if info.id == id then
			return info.read
		end
	end
end

scenario.run(function()
	if not socket.pause then
		scenario.skip("this release has no socket.pause")
	end
	local client, server = loopback.pair()
	socket.start(server)
	socket.pause(server)
	loopback.settle()
	socket.write(client, "held back\n")
	skynet.sleep(10)
	check("read while paused", bytes_read(server), 0)
	check("a read resumes", socket.readline(server), "held back")

	-- The stock library pauses by itself when much is buffered and nobody reads.
	local large = scenario.payload(loopback.OVERFLOW_SIZE)
	socket.write(client, large)
	scenario.await(function() return bytes_read(server) > 128 << 10 end)
	skynet.sleep(10)
	check("nothing is lost over pauses", socket.read(server, #large), large)
end)
