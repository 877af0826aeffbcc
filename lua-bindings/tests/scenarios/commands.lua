-- skynet.core's commands, and the functions made of them: env, time, stat and the log.
local skynet = require "skynet"
local core = require "skynet.core"
local scenario = require "scenario"
local probe = require "probe"
local try = probe.try

local function commands()
	local self = (":%x"):format(skynet.self())
	probe.values("REG is the own address", core.command("REG") == self)
	try("REG with a name", core.command, "REG", ".commander")
	probe.values("QUERY", core.command("QUERY", ".commander") == self)
	try("QUERY of nobody", core.command, "QUERY", ".nobody")
	try("NAME", core.command, "NAME", ".deputy " .. self)
	try("GETENV", core.command, "GETENV", "start")
	try("STAT", core.command, "STAT", "mqlen")
	try("an unknown command", core.command, "NONSENSE", "x")
	try("no command", core.command)
	try("a table as the parameter", core.command, "GETENV", {})
	try("intcommand", core.intcommand, "STAT", "mqlen")
	try("intcommand on text", core.intcommand, "GETENV", "start")
	probe.values("addresscommand", core.addresscommand("QUERY", ".deputy") == skynet.self())
end

local function environment()
	try("a number in the config", skynet.getenv, "thread")
	try("setenv", skynet.setenv, "number", 12)
	try("a number that was set", skynet.getenv, "number")
	try("setting it again", skynet.setenv, "number", 13)
	try("setting a boolean", skynet.setenv, "boolean", true)
	try("an unset key", skynet.getenv, "boolean")
	skynet.setenv("bytes", " \196\227 %s")
	try("any bytes", skynet.getenv, "bytes")
end

local function figures()
	for _, name in ipairs { "self", "now", "hpc", "starttime", "time", "genid", "mqlen" } do
		probe.values("the type of " .. name, math.type(skynet[name]()))
	end
	for _, name in ipairs { "mqlen", "message", "endless", "cpu", "time" } do
		probe.values("the type of stat " .. name, math.type(skynet.stat(name)))
	end
	try("endless", skynet.endless)
	local before = skynet.hpc()
	os.execute("sleep 0.01")
	probe.values("hpc counts nanoseconds", skynet.hpc() - before >= 1e7)
end

scenario.run(function()
	scenario.need(core.addresscommand, "skynet.core.addresscommand")
	skynet.yield()
	commands()
	environment()
	figures()
	-- The runner looks for these lines.
	local printable = setmetatable({}, { __tostring = function() return "values" end })
	try("skynet.error", skynet.error, "several", 1, nil, true, printable)
	skynet.error()
end)
