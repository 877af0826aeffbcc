-- `.service`: launches each unique service once, and tells everyone who asks how that went.
local skynet = require "skynet.manager"

-- By name: `waiting` has the responses to give, until `outcome` has a handle, or nil and a reason.
local records = {}

-- Answers the current request, now or when the launch is over.
local function await(key)
	local record = records[key] or { waiting = {} }
	records[key] = record
	if record.outcome then
		skynet.retpack(record.outcome.handle, record.outcome.reason)
	else
		table.insert(record.waiting, skynet.response())
	end
	return record
end

local function launch(key, name, ...)
	local record = await(key)
	if record.launched then
		return
	end
	record.launched = true
	local ok, result = pcall(skynet.newservice, name, ...)
	local handle = ok and result or nil
	local reason = not handle and tostring(result or name .. " exited while it was starting") or nil
	record.outcome = { handle = handle, reason = reason }
	for _, respond in ipairs(record.waiting) do
		respond(true, handle, reason)
	end
	record.waiting = nil
end

-- On one node a global service is like any other, but is not the local one of the same name.
local GLOBAL = "@"

local commands = { QUERY = await }

function commands.LAUNCH(name, ...)
	launch(name, name, ...)
end

function commands.GLAUNCH(name, ...)
	launch(GLOBAL .. name, name, ...)
end

function commands.GQUERY(name)
	await(GLOBAL .. name)
end

function commands.LIST()
	local list = {}
	for key, record in pairs(records) do
		local outcome = record.outcome
		list[key] = not outcome and "Waiting" or outcome.reason and "Error: " .. outcome.reason
			or skynet.address(outcome.handle)
	end
	skynet.retpack(list)
end

skynet.dispatch("lua", function(_, _, name, ...)
	assert(commands[name], "unknown command")(...)
end)

skynet.start(function()
	skynet.register(".service")
	skynet.register("SERVICE")
end)
