-- Runs a service that is a table of commands.
local skynet = require "skynet"
local measure = require "measure"

local service = {}

local function checked(ok, ...)
	measure.check(ok, (...))
	return ...
end

-- Calls `action`. An error fails the benchmark, where skynet would only log it.
function service.protect(action, ...)
	return checked(xpcall(action, debug.traceback, ...))
end

-- A call gets what its command returns. `initialise` is optional.
function service.start(commands, initialise)
	skynet.start(function()
		skynet.dispatch("lua", function(session, _, name, ...)
			if session == 0 then
				service.protect(commands[name], ...)
			else
				skynet.retpack(service.protect(commands[name], ...))
			end
		end)
		if initialise then
			service.protect(initialise)
		end
	end)
end

-- Launches `count` services of one script, to share the players between them.
function service.pool(name, count)
	local pool = {}
	for index = 1, count do
		pool[index] = skynet.newservice(name)
	end
	return pool
end

-- The member of `pool` that serves `key`.
function service.shard(pool, key)
	return pool[key % #pool + 1]
end

return service
