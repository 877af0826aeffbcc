-- SIGNAL 0 breaks only the code that is running. In stock skynet it also breaks an idle service's next call.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"

scenario.run(function()
	local puppet = skynet.newservice("puppet")
	core.command("SIGNAL", skynet.address(puppet))
	scenario.check("the next call", scenario.succeeds(puppet, "echo"), true)
end)
