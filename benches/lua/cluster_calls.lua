-- Two nodes. With `services` above zero this is the one whose callers each keep one cluster.call of
-- `payload` bytes in flight; otherwise it is the one that answers, on `port`.
local skynet = require "skynet"
local cluster = require "skynet.cluster"
local measure = require "measure"

local roles = {}

function roles.caller()
	-- Connects before the window opens.
	cluster.query("far", "server")
	measure.drive_calls(cluster.call, "far", "@server")
end

function roles.main()
	cluster.reload({ far = measure.HOST .. ":" .. measure.setting("port") })
	local callers = measure.setting("services")
	if callers > 0 then
		measure.run(measure.launch(callers, "caller"))
	else
		measure.answer_calls()
		cluster.register("server", skynet.self())
		cluster.open("far")
		measure.ready()
	end
end

measure.start(roles, ...)
