-- Sums what every agent reports, by event and level.
local service = require "servers.common.service"

local buckets = {}
local commands = {}

function commands.record(report)
	local key = report.event .. ":" .. report.level
	local bucket = buckets[key] or { count = 0, gold = 0 }
	bucket.count, bucket.gold = bucket.count + 1, bucket.gold + report.gold
	buckets[key] = bucket
end

function commands.count()
	local count = 0
	for _, bucket in pairs(buckets) do
		count = count + bucket.count
	end
	return count
end

service.start(commands)
