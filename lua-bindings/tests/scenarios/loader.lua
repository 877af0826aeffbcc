-- How a service's script is found, and what it sees when it runs.
-- luacheck: read globals SERVICE_NAME SERVICE_PATH PRELOADED
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local roles = require "roles"
local write_script = require "write_script"
local try, ask = probe.try, scenario.ask

local cast = {}

function cast.reporter(...)
	local arguments = { ... }
	roles.serve {
		arguments = function() skynet.retpack(table.unpack(arguments)) end,
		preloaded = function() skynet.retpack(PRELOADED) end,
		global = function(name) skynet.retpack(_G[name]) end,
		library = function() skynet.retpack(rawget(string, "changed")) end,
	}
end

local function arguments_seen(...)
	return ask(roles.launch("reporter", ...), "arguments")
end

local function launches(name, source)
	write_script(name, source)
	return math.type(skynet.newservice(name))
end

function cast.main()
	probe.values("name and folder", SERVICE_NAME, SERVICE_PATH)
	probe.values("lua_path", package.path)
	probe.values("lua_cpath", package.cpath)
	probe.values("the preload of the first service", PRELOADED)
	try("no arguments", arguments_seen)
	try("arguments become words", arguments_seen, 1, 2.5, "  two\twords ", "", "\196\227", "%s?")
	try("a line break ends them", arguments_seen, "one\ntwo")
	try("a table as an argument", arguments_seen, {})
	try("arguments in the name", function() return ask(skynet.newservice("loader reporter a b"), "arguments") end)
	try("a service that is a folder", ask, skynet.newservice("folder_service"))

	local reporter = roles.launch("reporter", "x")
	try("the preload's arguments", ask, reporter, "preloaded")
	try("a preload that raises", roles.launch, "refused_by_preload")
	rawset(_G, "changed", true)
	rawset(string, "changed", true)
	try("globals are private", ask, reporter, "global", "changed")
	try("so are libraries", ask, roles.launch("reporter"), "library")
	for _, name in ipairs { "LUA_PATH", "LUA_CPATH", "LUA_SERVICE", "LUA_PRELOAD" } do
		try("the global " .. name, ask, reporter, "global", name)
	end
	for _, name in ipairs { "coroutine", "debug", "io", "math", "os", "package", "string", "table", "utf8" } do
		scenario.check("the library " .. name, type(_G[name]) == "table" and require(name) == _G[name], true)
	end

	try("a first line that starts with #", launches, "marked", '#!skynet\nrequire("skynet").start(function() end)')
	try("a syntax error", launches, "broken", "this is not Lua")
	try("an error while loading", launches, "raising", 'error("on purpose")')
	try("an error that is a table", launches, "raising_table", "error({})")
	try("a call while loading", launches, "calling", 'require("skynet").call(".launcher", "lua", "LIST")')
	try("the first pattern wins", launches, "puppet", 'error("a later pattern was preferred")')
	probe.error("a missing module", "module 'no_such_module' not found", require, "no_such_module")
end

roles.play(cast, ...)
