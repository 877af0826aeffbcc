-- Launches the services that the setting `services` names, in order.
local skynet = require "skynet"

skynet.start(function()
	for name in skynet.getenv("services"):gmatch("%S+") do
		skynet.newservice(name)
	end
end)
