-- Listens on any free port, gives each connection an agent, and ends the node once the client is done.
local skynet = require "skynet.manager"
local socket = require "skynet.socket"

local host = ...

skynet.start(function()
	local upper = assert(skynet.launch("upper"))
	skynet.name(".upper", upper)

	local listener, _, port = socket.listen(host, 0)
	socket.start(listener, function(connection)
		skynet.send(skynet.newservice("agent"), "lua", connection)
	end)
	skynet.error(("the server listens on %s:%d"):format(host, port))

	local client = skynet.newservice("client", host, port)
	local answers = skynet.call(client, "lua", { "hello from Lua", "and from C" })
	skynet.error(("the client got %d answers, so the node ends"):format(answers))
	skynet.abort()
end)
