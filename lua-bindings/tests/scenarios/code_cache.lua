-- A file is compiled once for all services, until the cache is cleared.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local write_script = require "write_script"
local try, ask = probe.try, scenario.ask

local SERVICE = [[
	local skynet = require "skynet"
	local module, calls = require "cached_module", 0
	skynet.start(function()
		skynet.dispatch("lua", function()
			calls = calls + 1
			skynet.retpack("service %d", module, calls, debug.getinfo(1, "l").currentline)
		end)
	end)
]]

local function write_version(version)
	write_script("cached_service", SERVICE:format(version))
	write_script("cached_module", ("return 'module %d'"):format(version))
end

local function launch_and_ask()
	return ask(skynet.newservice("cached_service"))
end

local function load_module()
	return assert(loadfile("./cached_module.lua"))()
end

scenario.run(function()
	try("before the file exists", launch_and_ask)
	write_version(1)
	try("the first launch", launch_and_ask)
	write_version(2)
	try("after an edit", launch_and_ask)
	try("loadfile shares the cache", load_module)
	scenario.check("the module", require "skynet.codecache" == skynet.cache, true)
	skynet.cache.clear()
	try("after a clear", launch_and_ask)

	write_version(3)
	try("the mode", skynet.cache.mode)
	for _, mode in ipairs { "OFF", "EXIST", "ON" } do
		pcall(skynet.cache.mode, mode)
		try("mode " .. mode, load_module)
	end
	try("an unknown mode", skynet.cache.mode, "SOMETIMES")
	write_script("reads_global", "return answer")
	try("loadfile with an environment", loadfile("./reads_global.lua", "bt", { answer = 42 }))
	try("and then without", loadfile("./reads_global.lua"))
end)
