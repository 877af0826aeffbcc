-- Lets a scenario's own file be its other parties: with an argument it plays the role of that name.
local skynet = require "skynet"
local scenario = require "scenario"

-- luacheck: read globals SERVICE_NAME
local roles = {}

-- A role runs while the script loads, so it calls skynet.start itself.
function roles.play(cast, role, ...)
	if role then
		cast[role](...)
	else
		scenario.run(cast.main)
	end
end

function roles.launch(role, ...)
	return skynet.newservice(SERVICE_NAME, role, ...)
end

-- Starts a service whose commands send their own replies.
function roles.serve(commands)
	skynet.start(function()
		skynet.dispatch("lua", function(_, _, name, ...) commands[name](...) end)
	end)
end

return roles
