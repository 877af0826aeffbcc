-- A service that is a folder. Its own modules are found before any others.
-- luacheck: read globals SERVICE_NAME SERVICE_PATH
local skynet = require "skynet"
local neighbour = require "neighbour"

skynet.start(function()
	skynet.dispatch("lua", function()
		skynet.retpack(SERVICE_NAME, SERVICE_PATH, neighbour, package.path:match("[^;]*"))
	end)
end)
