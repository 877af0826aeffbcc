-- Each of `services` services builds `tokens` records of tables and strings, reads them, drops them and
-- yields, again and again.
local skynet = require "skynet"
local measure = require "measure"

local roles = {}

function roles.builder()
	local count = measure.setting("tokens")
	measure.drive(function(number)
		local records = {}
		for id = 1, count do
			records[id] = { id = id, name = "item " .. number + id, slots = { id, number } }
		end
		local sum = 0
		for _, record in ipairs(records) do
			sum = sum + record.id + record.slots[1]
		end
		local last_name = "item " .. number + count
		measure.check(sum == count * (count + 1) and records[count].name == last_name, "a record changed")
		skynet.yield()
	end)
end

function roles.main()
	measure.run(measure.launch(measure.setting("services"), "builder"))
end

measure.start(roles, ...)
