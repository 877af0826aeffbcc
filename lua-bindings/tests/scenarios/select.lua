-- skynet.request sends several calls at once, and gives their replies as they come.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local show = require "show"

local FOREVER = 100000

local function collect(label, requests, timeout)
	local outcomes = {}
	for request, reply in requests:select(timeout) do
		outcomes[#outcomes + 1] = request.name .. " " .. show(reply)
	end
	table.sort(outcomes)
	scenario.trace(label, table.concat(outcomes, "; "))
end

scenario.run(function()
	scenario.need(skynet.request, "skynet.request")
	local puppet = skynet.newservice("puppet")
	collect("no requests", skynet.request())
	collect("replies and failures", skynet.request { puppet, "lua", "echo_after", 2, "a", name = "slow" }
		:add { puppet, "lua", "echo", 1, 2, name = "quick" }
		:add { puppet, "lua", "raise", name = "raising" }
		:add { 0xabcdef, "lua", name = "nobody" })
	collect("a timeout", skynet.request { puppet, "lua", "hold", name = "held" }, 2)
	probe.try("a reply after the timeout", scenario.ask, puppet, "release", true)
	collect("a timeout that is not reached", skynet.request { puppet, "lua", "echo", name = "quick" }, FOREVER)
end)
