-- Serves one connection: has the C service put each line into capitals, and writes the result back.
local skynet = require "skynet"
local socket = require "skynet.socket"

-- A C service takes plain bytes, where the "lua" protocol packs Lua values.
skynet.register_protocol {
	name = "text",
	id = skynet.PTYPE_TEXT,
	pack = function(text) return text end,
	unpack = skynet.tostring,
}

skynet.start(function()
	skynet.dispatch("lua", function(_, _, connection)
		socket.start(connection)
		-- Reads and calls suspend only this coroutine.
		local line = socket.readline(connection)
		while line do
			skynet.error("the agent asks the C service about: " .. line)
			socket.write(connection, skynet.call(".upper", "text", line) .. "\n")
			line = socket.readline(connection)
		end
		socket.close(connection)
		skynet.exit()
	end)
end)
