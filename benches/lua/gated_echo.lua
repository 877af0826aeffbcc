-- A TCP echo server on `port` behind the stock gate, which forwards packets to `services` agents.
local skynet = require "skynet"
local driver = require "skynet.socketdriver"
local measure = require "measure"

local roles = {}

function roles.agent()
	skynet.register_protocol({
		name = "client",
		id = skynet.PTYPE_CLIENT,
		unpack = skynet.tostring,
		dispatch = function(id, _, packet)
			-- The gate puts the socket's id where the session would be.
			skynet.ignoreret()
			driver.send(id, string.pack(">s2", packet))
		end,
	})
end

function roles.main()
	local agents = measure.launch(measure.setting("services"), "agent")
	local gate = skynet.newservice("gate")
	skynet.dispatch("lua", function(_, _, _, event, id)
		if event == "open" then
			skynet.call(gate, "lua", "forward", id, 0, agents[id % #agents + 1])
			driver.send(id, measure.GREETING)
		end
	end)
	measure.open_gate(gate)
	measure.ready()
end

measure.start(roles, ...)
