-- What every scenario uses: a trace, checks that go into it, and ways to wait for events.
local skynet = require "skynet"
require "skynet.manager"

local scenario = {}

local function describe(value)
	if type(value) == "string" and #value > 80 then
		return #value .. " bytes"
	end
	return tostring(value)
end

function scenario.trace(label, text)
	print(("trace: %s: %s"):format(label, text))
end

-- Traces something that may differ between releases, but not between cores.
function scenario.note(label, value)
	scenario.trace(label, describe(value))
end

-- Traces something that is the same in every release, and fails if it is not as expected.
function scenario.check(label, value, expected)
	if value ~= expected then
		error(("%s: expected %s, got %s"):format(label, describe(expected), describe(value)), 2)
	end
	scenario.note(label, value)
end

function scenario.skip(reason)
	error({ skipped = reason })
end

-- Skips the scenario on a release that lacks `feature`. The built-in layer may skip nothing.
function scenario.need(feature, name)
	if not feature then
		scenario.skip("this release has no " .. name)
	end
end

-- Waits until condition() gives something, and returns it. The runner's deadline ends a hang.
function scenario.await(condition)
	while true do
		local result = condition()
		if result then
			return result
		end
		skynet.sleep(1)
	end
end

-- Runs job(1) to job(count) side by side, and returns how many gave a true result.
function scenario.count_successes(count, job)
	local finished, succeeded = 0, 0
	for i = 1, count do
		skynet.fork(function()
			local ok, result = pcall(job, i)
			finished = finished + 1
			succeeded = succeeded + (ok and result and 1 or 0)
		end)
	end
	scenario.await(function() return finished == count end)
	return succeeded
end

-- `size` bytes in which a lost, repeated or misplaced piece shows.
function scenario.payload(size)
	local pieces, filler = {}, ("."):rep(248)
	for i = 1, size // 256 + 1 do
		pieces[i] = ("%08x"):format(i) .. filler
	end
	return table.concat(pieces):sub(1, size)
end

-- Runs one of support/puppet.lua's commands at `address`.
function scenario.ask(address, ...)
	return skynet.call(address, "lua", ...)
end

function scenario.succeeds(address, ...)
	return (pcall(scenario.ask, address, ...))
end

function scenario.run(body)
	skynet.start(function()
		skynet.fork(function()
			local ok, problem = xpcall(body, debug.traceback)
			if ok then
				print("scenario passed")
			elseif type(problem) == "table" and problem.skipped then
				print("scenario skipped: " .. problem.skipped)
			else
				print("scenario failed: " .. tostring(problem))
			end
		end)
	end)
end

return scenario
