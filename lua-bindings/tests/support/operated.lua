-- A node for an operator to look at and to stop: a trace runs, and one service is stuck.
local skynet = require "skynet"
local core = require "skynet.core"

local role = ...

skynet.register_protocol {
	name = "system",
	id = skynet.PTYPE_SYSTEM,
	unpack = skynet.tostring,
	dispatch = function(_, _, text)
		skynet.error("told to " .. text)
		skynet.sleep(5)
		skynet.error("saved")
		skynet.exit()
	end,
}

skynet.start(function()
	if role == "stuck" then
		-- The node's stdin is a pipe that stays empty until the runner writes a line.
		skynet.timeout(0, function() return io.read() end)
	else
		core.command("ONSTOP")
		core.command("TRACE", "3600 trace.json")
		skynet.fork(skynet.newservice, "operated", "stuck", "hunter2")
	end
end)
