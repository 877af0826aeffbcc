-- `services` callers each keep one skynet.call of `payload` bytes in flight, shared among `servers`.
local skynet = require "skynet"
local measure = require "measure"

local roles = { server = measure.answer_calls }

function roles.caller(server)
	measure.drive_calls(skynet.call, tonumber(server), "lua")
end

function roles.main()
	local servers = measure.launch(measure.setting("servers"), "server")
	measure.run(measure.launch(measure.setting("services"), "caller", function(index)
		return servers[index % #servers + 1]
	end))
end

measure.start(roles, ...)
