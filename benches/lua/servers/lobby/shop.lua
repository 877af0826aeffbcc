-- Prices every purchase in the lobby.
local assets = require "servers.common.assets"
local rules = require "servers.common.rules"
local service = require "servers.common.service"

local config
local commands = {}

function commands.sell(order, level)
	return rules.price(config, order.item, order.count, level)
end

service.start(commands, function()
	config = assets.config()
end)
