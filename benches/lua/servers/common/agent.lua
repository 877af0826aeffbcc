-- What the three servers' agents share: one connection, whose requests are handled one at a time.
local skynet = require "skynet"
local driver = require "skynet.socketdriver"
local queue = require "skynet.queue"
local measure = require "measure"
local assets = require "servers.common.assets"
local service = require "servers.common.service"

-- `config`, `protocol` and `services` are set before the first request.
local agent = {}

local fd, host
local commands = {}

function commands.attach(gate, connection, services)
	fd, agent.services = connection, services
	skynet.call(gate, "lua", "forward", fd, 0, skynet.self())
	driver.send(fd, measure.GREETING)
end

function commands.write(packet)
	driver.send(fd, string.pack(">s2", packet))
end

-- `requests[name](arguments)` returns the reply. `on_request(name)` is optional, and follows each.
function agent.start(requests, on_request)
	local in_turn = queue()

	local function serve(name, arguments, encode_reply)
		local reply = requests[name](arguments)
		if on_request then
			on_request(name)
		end
		commands.write(encode_reply(reply))
	end

	skynet.register_protocol({
		name = "client",
		id = skynet.PTYPE_CLIENT,
		unpack = function(message, size)
			return host:dispatch(message, size)
		end,
		dispatch = function(_, _, _, name, arguments, encode_reply)
			-- The gate puts the socket's id where the session would be.
			skynet.ignoreret()
			in_turn(service.protect, serve, name, arguments, encode_reply)
		end,
	})

	service.start(commands, function()
		agent.config, agent.protocol = assets.config(), assets.protocol()
		host = agent.protocol:host("package")
	end)
end

return agent
