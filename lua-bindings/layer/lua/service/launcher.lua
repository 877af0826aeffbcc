-- `.launcher`: launches services, and answers each launch when its service has started or has not.
local skynet = require "skynet.manager"
local core = require "skynet.core"

local launch_lines = {} -- of the living, by handle
local launches = {} -- handle -> the response to a launch whose service is still starting

local function settle(handle, ...)
	local respond = launches[handle]
	if respond then
		launches[handle] = nil
		respond(...)
	end
end

-- A service's reports about itself.
local reports = {}

reports[""] = function(handle)
	settle(handle, true, handle)
end

function reports.ERROR(handle)
	launch_lines[handle] = nil
	settle(handle, false)
end

local function launch(module, ...)
	local arguments = table.concat({ ... }, " ")
	local handle = skynet.launch(module, arguments)
	if handle then
		launch_lines[handle] = module .. " " .. arguments
		launches[handle] = skynet.response()
	else
		skynet.response()(false)
	end
	return handle
end

local function list()
	local lines = {}
	for handle, line in pairs(launch_lines) do
		lines[skynet.address(handle)] = line
	end
	return lines
end

-- Gives every service a debug command, and returns what `describe` makes of each answer.
local function survey(command, patience, describe)
	local requests, results = skynet.request(), {}
	for handle in pairs(launch_lines) do
		requests:add({ handle, "debug", command })
		results[skynet.address(handle)] = describe("TIMEOUT", handle)
	end
	for request, answer in requests:select(patience) do
		results[skynet.address(request[1])] = describe(answer and answer[1] or "ERROR", request[1])
	end
	return results
end

local commands = { LAUNCH = launch }

function commands.LOGLAUNCH(...)
	local handle = launch(...)
	if handle then
		core.command("LOGON", skynet.address(handle))
	end
end

function commands.LIST()
	skynet.retpack(list())
end

function commands.KILL(handle)
	skynet.kill(handle)
	skynet.retpack({ [skynet.address(handle)] = tostring(launch_lines[handle]) })
end

-- Exiting during the start is no failure, but there is no address to give.
function commands.REMOVE(handle, was_killed)
	launch_lines[handle] = nil
	settle(handle, not was_killed)
end

function commands.STAT(patience)
	skynet.retpack(survey("STAT", patience, function(figures)
		return figures
	end))
end

function commands.MEM(patience)
	skynet.retpack(survey("MEM", patience, function(size, handle)
		return (type(size) == "number" and "%.2f Kb (%s)" or "%s (%s)"):format(size, launch_lines[handle])
	end))
end

function commands.GC(patience)
	for handle in pairs(launch_lines) do
		skynet.send(handle, "debug", "GC")
	end
	commands.MEM(patience)
end

skynet.register_protocol({
	name = "text",
	id = skynet.PTYPE_TEXT,
	unpack = skynet.tostring,
	dispatch = function(_, handle, report)
		assert(reports[report], "the launcher got an unknown report")(handle)
	end,
})

skynet.dispatch("lua", function(_, _, name, ...)
	local command = commands[name:upper()]
	if command then
		command(...)
	else
		skynet.retpack({ "Unknown command" })
	end
end)

skynet.start(function() end)
