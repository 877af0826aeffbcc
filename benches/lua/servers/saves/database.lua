-- One connection to Redis, through the tree's driver.
local redis = require "skynet.db.redis"
local measure = require "measure"
local service = require "servers.common.service"

local connection
local commands = {}

function commands.load(player)
	return connection:get("character:" .. player)
end

-- The ledger keeps every balance, so a lost save shows although a later one replaces the record.
function commands.save(player, record, gold)
	connection:pipeline({ { "set", "character:" .. player, record }, { "rpush", "ledger:" .. player, gold } })
end

service.start(commands, function()
	connection = redis.connect({ host = measure.HOST, port = measure.setting("backend_port") })
end)
