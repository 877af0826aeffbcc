-- A game node's start service: opens the stock gate on `port`, and gives each connection an agent.
local skynet = require "skynet"
local measure = require "measure"
local assets = require "servers.common.assets"
local service = require "servers.common.service"

local watchdog = {}

-- `launch_services()` returns the addresses that every agent is given.
function watchdog.start(agent_script, launch_services)
	local gate, services
	local commands = {}

	-- Players stay until the node is killed, and the load generator notices a lost connection.
	function commands.socket(event, fd)
		if event == "open" then
			skynet.call(skynet.newservice(agent_script), "lua", "attach", gate, fd, services)
		end
	end

	service.start(commands, function()
		assets.load()
		services = launch_services()
		gate = skynet.newservice("gate")
		measure.open_gate(gate)
		measure.ready()
	end)
end

return watchdog
