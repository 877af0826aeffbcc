-- The stock C gate: framing, forwarding, writes that keep the payload, and kicks.
local skynet = require "skynet"
local scenario = require "scenario"
local loopback = require "loopback"
local socket = require "stock" "socket"
local check = scenario.check

local inbox = {}

for name, id in pairs { text = skynet.PTYPE_TEXT, client = skynet.PTYPE_CLIENT } do
	skynet.register_protocol {
		name = name,
		id = id,
		pack = function(text) return text end,
		unpack = skynet.tostring,
		dispatch = function(_, _, text)
			-- The gate puts a socket id in the session, and expects no reply.
			if skynet.ignoreret then
				skynet.ignoreret()
			end
			inbox[#inbox + 1] = name .. ": " .. text
		end,
	}
end

local function receive()
	return scenario.await(function() return table.remove(inbox, 1) end)
end

local function connect(gate)
	local client = assert(socket.open(loopback.HOST, loopback.PORT))
	local id = assert(receive():match("^text: (%d+) open %d+ 127%.0%.0%.1:%d+"))
	skynet.send(gate, "text", "start " .. id)
	return client, id
end

scenario.run(function()
	check("a C module whose init fails", skynet.launch("gate", "nonsense"), nil)
	local self = skynet.address(skynet.self())
	local gate = assert(skynet.launch("gate", "S", self, loopback.HOST .. ":" .. loopback.PORT, 0, 8))
	local client, id = connect(gate)
	socket.write(client, "\0\5he")
	skynet.sleep(2)
	socket.write(client, "llo\0\3two")
	check("a split packet", receive() == ("text: %s data hello"):format(id), true)
	check("a joined packet", receive() == ("text: %s data two"):format(id), true)

	skynet.send(gate, "text", ("forward %s %s :0"):format(id, self))
	skynet.send(gate, "client", "to the client\n" .. string.pack("<I4", tonumber(id)))
	check("a write through the gate", socket.readline(client), "to the client")
	local large = scenario.payload(65535)
	socket.write(client, string.pack(">s2", large))
	check("the largest packet, forwarded", receive(), "client: " .. large)

	skynet.send(gate, "text", "kick " .. id)
	check("a kick is reported", receive() == ("text: %s close"):format(id), true)
	check("and ends the stream", socket.read(client), false)

	client, id = connect(gate)
	socket.close(client)
	check("a hang-up is reported", receive() == ("text: %s close"):format(id), true)

	client = connect(gate)
	skynet.kill(gate)
	check("the gate's death ends the stream", socket.read(client), false)
end)
