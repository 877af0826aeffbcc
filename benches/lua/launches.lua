-- Each of `services` parents launches a Lua service, calls it once and lets it exit, again and again.
local skynet = require "skynet"
local measure = require "measure"

local roles = {}

function roles.child(number)
	skynet.dispatch("lua", function()
		skynet.retpack(tonumber(number))
		skynet.exit()
	end)
end

function roles.parent()
	measure.drive(function(number)
		local child = measure.launch_one("child", number)
		measure.check(skynet.call(child, "lua") == number, "the wrong child answered")
	end)
end

function roles.main()
	measure.run(measure.launch(measure.setting("services"), "parent"))
end

measure.start(roles, ...)
