-- Fields of `skynet` that are loaded on first use.
local skynet = require "skynet"
local core = require "skynet.core"
local tasks = require "skynet.builtin.tasks"

local extras = { pcall = pcall }

local function ask_for_unique(command, name, ...)
	if name == true then
		return ask_for_unique("G" .. command, ...)
	end
	return (assert(skynet.call(".service", "lua", command, name, ...)))
end

function extras.uniqueservice(...)
	return ask_for_unique("LAUNCH", ...)
end

function extras.queryservice(...)
	return ask_for_unique("QUERY", ...)
end

function extras.monitor(name, is_running)
	local handle = ask_for_unique(is_running and "GQUERY" or "GLAUNCH", name)
	core.command("MONITOR", skynet.address(handle))
	return handle
end

function extras.filter(change, start)
	core.callback(function(...)
		skynet.dispatch_message(change(...))
	end)
	skynet.start(start)
end

-- A message of a mapped type belongs to the code that receives it.
function extras.forward_type(new_types, start)
	core.callback(function(old_type, message, size, session, source)
		skynet.dispatch_message(new_types[old_type] or old_type, message, size, session, source)
		if not new_types[old_type] then
			skynet.trash(message, size)
		end
	end, true)
	skynet.start(start)
end

-- Calls are never traced here, so none has a tag.
function extras.tracetag() end

-- Under `trace_timeout`: the coroutine of each timer that has not fired -> where it was set.
local timer_origins = setmetatable({}, { __mode = "k" })
local plain_timeout

local function traced_timeout(delay, callback)
	local thread = plain_timeout(delay, function()
		timer_origins[coroutine.running()] = nil
		callback()
	end)
	timer_origins[thread] = debug.traceback(("TIMER %d+%s : "):format(skynet.now(), delay), 2)
	return thread
end

function extras.trace_timeout(is_on)
	plain_timeout = plain_timeout or skynet.timeout
	skynet.timeout = is_on and traced_timeout or plain_timeout
end

local function stack_of(thread)
	return timer_origins[thread] or debug.traceback(thread)
end

function extras.task(which)
	if which == nil then
		return tasks.count()
	elseif which == "init" then
		return tasks.starter() and debug.traceback(tasks.starter())
	elseif type(which) == "number" then
		local thread = tasks.waiting_for(which)
		return thread and stack_of(thread) or "No session"
	elseif type(which) == "table" then
		for session, thread in pairs(tasks.waiting()) do
			which[("%s session: %d"):format(thread, session)] = stack_of(thread)
		end
	else
		return tasks.session_of(which)
	end
end

local SESSIONS_SHOWN = 9

function extras.uniqtask()
	local sessions_by_stack, summary = {}, {}
	for session, thread in pairs(tasks.waiting()) do
		local stack = stack_of(thread)
		sessions_by_stack[stack] = sessions_by_stack[stack] or {}
		table.insert(sessions_by_stack[stack], session)
	end
	for stack, sessions in pairs(sessions_by_stack) do
		local shown = table.concat(sessions, ",", 1, math.min(#sessions, SESSIONS_SHOWN))
		summary[("%d\tsessions:[%s%s]\n"):format(#sessions, shown, #sessions > SESSIONS_SHOWN and "..." or "")] = stack
	end
	return summary
end

-- Takes a coroutine, or a pattern for what `tostring` gives of one.
function extras.killthread(which)
	if type(which) == "string" then
		for _, thread in pairs(tasks.waiting()) do
			if tostring(thread):find(which) then
				return tasks.kill(thread)
			end
		end
	elseif type(which) == "thread" then
		return tasks.kill(which)
	end
end

return extras
