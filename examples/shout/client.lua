-- A TCP client. Called with a list of lines, it sends each and returns how many were answered.
local skynet = require "skynet"
local socket = require "skynet.socket"

local host, port = ...

skynet.start(function()
	local connection = assert(socket.open(host, tonumber(port)))
	skynet.dispatch("lua", function(_, _, lines)
		for _, line in ipairs(lines) do
			socket.write(connection, line .. "\n")
			skynet.error("the client hears: " .. assert(socket.readline(connection)))
		end
		skynet.retpack(#lines)
	end)
end)
