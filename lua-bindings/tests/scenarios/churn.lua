-- Echoes one line to each of the runner's connections. The runner counts descriptors.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"

scenario.run(function()
	local expected, served = tonumber(skynet.getenv("connections")), 0
	loopback.serve(function(id)
		socket.start(id)
		local line = socket.readline(id)
		socket.write(id, line .. "\n")
		if line ~= "server closes" then
			socket.read(id)
		end
		socket.close(id)
		served = served + 1
	end)
	scenario.await(function() return served >= expected end)
	scenario.check("connections served", served, expected)
end)
