-- Fights battles for a share of the players.
local assets = require "servers.common.assets"
local rules = require "servers.common.rules"
local service = require "servers.common.service"

local config
local commands = {}

function commands.fight(stage, power)
	local reward = config.stages[stage]
	return { rounds = rules.fight(config, stage, power), gold = reward.gold, experience = reward.experience }
end

service.start(commands, function()
	config = assets.config()
end)
