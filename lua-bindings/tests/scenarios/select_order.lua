-- skynet.request sends its calls in select, before anything that follows it.
local skynet = require "skynet"
local scenario = require "scenario"
local check, ask = scenario.check, scenario.ask

scenario.run(function()
	scenario.need(skynet.request, "skynet.request")
	local puppet = skynet.newservice("puppet")
	local request = { puppet, "lua", "record", "first" }
	local requests = skynet.request(request)
	requests:select()
	request[4] = "changed"
	skynet.send(puppet, "lua", "record", "second")
	requests:close()
	check("calls whose answers are not awaited", ask(puppet, "records"), "first second")
end)
