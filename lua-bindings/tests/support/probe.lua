-- Traces what the API does. The file in expected/ says what is right; an older release may differ
-- from it, but not between cores.
local skynet = require "skynet"
local scenario = require "scenario"
local show = require "show"

local probe = {}
local events = {}

local function show_outcome(ok, ...)
	return ok and show(...) or "raises"
end

function probe.values(label, ...)
	scenario.trace(label, show(...))
end

-- Traces what f(...) returns, or that it raises.
function probe.try(label, f, ...)
	scenario.trace(label, show_outcome(pcall(f, ...)))
end

-- The same for an error whose wording programs depend on.
function probe.error(label, wording, f, ...)
	local ok, problem = pcall(f, ...)
	if ok then
		scenario.trace(label, "no error")
	else
		scenario.trace(label, "raises " .. (tostring(problem):find(wording, 1, true) and wording or "another error"))
	end
end

-- Runs f(...) in a thread of its own. The function returned waits for it, and traces the outcome.
function probe.begin(f, ...)
	local outcome
	skynet.fork(function(...) outcome = show_outcome(pcall(f, ...)) end, ...)
	skynet.yield()
	return function(label)
		scenario.trace(label, scenario.await(function() return outcome end))
	end
end

function probe.event(text)
	events[#events + 1] = text
end

-- Traces the events since the last time, once there are `count` of them.
function probe.events(label, count)
	scenario.await(function() return #events >= (count or 0) end)
	scenario.trace(label, table.concat(events, "; "))
	events = {}
end

return probe
