-- A TCP echo server on `port`, with skynet.socket. Connections are dealt out to `services` agents.
local skynet = require "skynet"
local socket = require "skynet.socket"
local driver = require "skynet.socketdriver"
local measure = require "measure"

local roles = {}

function roles.agent()
	skynet.dispatch("lua", function(_, _, id)
		socket.start(id)
		driver.nodelay(id)
		local bytes = measure.GREETING
		while bytes do
			socket.write(id, bytes)
			bytes = socket.read(id)
		end
		socket.close(id)
	end)
end

function roles.main()
	local agents = measure.launch(measure.setting("services"), "agent")
	local listener = socket.listen(measure.HOST, measure.setting("port"), measure.BACKLOG)
	socket.start(listener, function(id)
		skynet.send(agents[id % #agents + 1], "lua", id)
	end)
	measure.ready()
end

measure.start(roles, ...)
