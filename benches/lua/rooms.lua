-- Each of `services` rooms broadcasts a table to its `members`, `tokens` times, and waits until all have
-- acknowledged that batch. The rate is of tables delivered.
local skynet = require "skynet"
local measure = require "measure"

local roles = {}

function roles.member()
	local tokens = measure.setting("tokens")
	local opens, closes
	local last_frame, counted = 0, 0
	local commands = {}

	function commands.window(_, window)
		opens, closes = window.opens, window.closes
	end

	function commands.update(room, update)
		last_frame = last_frame + 1
		measure.check(update.frame == last_frame, "a broadcast is out of order")
		measure.check(update.position.y == -last_frame and update.name == "player", "a table changed")
		local now = skynet.hpc()
		if now >= opens and now < closes then
			counted = counted + 1
		end
		if last_frame % tokens == 0 then
			skynet.send(room, "lua", "acknowledge")
		end
	end

	function commands.tally()
		skynet.retpack(counted, last_frame)
	end

	skynet.dispatch("lua", function(_, room, command, argument)
		commands[command](room, argument)
	end)
end

function roles.room()
	local tokens = measure.setting("tokens")
	local members = measure.launch(measure.setting("members"), "member")
	local frame, unacknowledged = 0, 0

	local function broadcast(command, argument)
		for _, member in ipairs(members) do
			skynet.send(member, "lua", command, argument)
		end
	end

	local function broadcast_batch()
		unacknowledged = #members
		for _ = 1, tokens do
			frame = frame + 1
			local position = { x = frame * 0.5, y = -frame }
			broadcast("update", { frame = frame, name = "player", health = 100, position = position })
		end
		skynet.wait(members)
	end

	local function run(window)
		broadcast("window", window)
		measure.repeat_step(window, broadcast_batch)
		local total = 0
		for _, member in ipairs(members) do
			local counted, last_frame = skynet.call(member, "lua", "tally")
			measure.check(last_frame == frame, "a member missed a broadcast")
			total = total + counted
		end
		return total
	end

	skynet.dispatch("lua", function(_, _, request)
		if request ~= "acknowledge" then
			skynet.retpack(run(request))
			return
		end
		unacknowledged = unacknowledged - 1
		if unacknowledged == 0 then
			skynet.wakeup(members)
		end
	end)
end

function roles.main()
	measure.run(measure.launch(measure.setting("services"), "room"))
end

measure.start(roles, ...)
