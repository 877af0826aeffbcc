-- skynet.uniqueservice launches once, and skynet.queryservice waits for that.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local write_script = require "write_script"
local try, ask = probe.try, scenario.ask

local SERVICE = [[
	local skynet = require "skynet"
	local arguments = table.concat({ ... }, " ")
	skynet.start(function()
		skynet.call(".witness", "lua", SERVICE_NAME)
		skynet.sleep(2)
		assert(arguments ~= "fail", "on purpose")
		skynet.dispatch("lua", function() skynet.retpack(SERVICE_NAME, arguments) end)
	end)
]]

local function unique(...)
	return ask(skynet.uniqueservice(...))
end

local function query(...)
	return ask(skynet.queryservice(...))
end

scenario.run(function()
	skynet.register(".witness")
	skynet.dispatch("lua", function(_, _, name)
		probe.event(name)
		skynet.retpack()
	end)
	for _, name in ipairs { "single", "failing", "global" } do
		write_script(name, SERVICE)
	end

	local early_query = probe.begin(query, "single")
	local first = probe.begin(unique, "single", "a", "b")
	try("a launch during the first", unique, "single", "ignored")
	first("the first launch")
	early_query("a query before it")
	try("a query after it", query, "single")
	scenario.check("one address", skynet.queryservice("single") == skynet.uniqueservice("single"), true)
	probe.events("launched")
	try("newservice makes another", ask, skynet.newservice("single", "c"))
	probe.events("launched")

	early_query = probe.begin(query, "failing")
	try("a start that fails", unique, "failing", "fail")
	early_query("a query that waited for it")
	try("a later launch", unique, "failing")
	try("a later query", query, "failing")
	probe.events("launched")
	try("a missing script", unique, "no_such_script")

	early_query = probe.begin(query, true, "global")
	try("a global one", unique, true, "global", "g")
	early_query("a global query")
	try("a local one of that name", unique, "global", "l")
	probe.events("launched")

	local address = skynet.queryservice("single")
	skynet.kill(address)
	probe.values("a dead one is not launched again", skynet.uniqueservice("single") == address)
end)
