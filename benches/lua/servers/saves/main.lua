-- A server that writes each change to the Redis on `backend_port` before it replies, and logs each request.
local service = require "servers.common.service"
local watchdog = require "servers.common.watchdog"

-- A guess at a usual pool. Each has one connection, which its callers share.
local DATABASES = 4

watchdog.start("servers/saves/agent", function()
	return { databases = service.pool("servers/saves/database", DATABASES) }
end)
