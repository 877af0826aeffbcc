-- A player whose every change is saved.
local skynet = require "skynet"
local agent = require "servers.common.agent"
local rules = require "servers.common.rules"
local service = require "servers.common.service"

local player, character, database
local requests = {}

local function load()
	local record = skynet.call(database, "lua", "load", player)
	return record and agent.protocol:decode("Character", record)
end

local function save()
	skynet.call(database, "lua", "save", player, agent.protocol:encode("Character", character), character.gold)
end

function requests.login(arguments)
	player = arguments.player
	database = service.shard(agent.services.databases, player)
	character = load()
	if not character then
		character = rules.new_character(agent.config, player)
		save()
	end
	return { character = character }
end

function requests.logout()
	return { character = character }
end

-- Reads what is stored, as it would for a player who is offline.
function requests.profile()
	return { character = load() }
end

function requests.buy(order)
	character.gold = character.gold - rules.price(agent.config, order.item, order.count, character.level)
	local owned = rules.add_item(character, order.item, order.count)
	save()
	return { gold = character.gold, owned = owned }
end

function requests.battle(arguments)
	local config = agent.config
	local rounds = rules.fight(config, arguments.stage, rules.power(config, character))
	local reward = config.stages[arguments.stage]
	character.gold = character.gold + reward.gold
	rules.gain_experience(config, character, reward.experience)
	save()
	return { gold = character.gold, level = character.level, rounds = rounds }
end

-- The benchmark counts these lines by their first word.
local function log_request(name)
	skynet.error(("request %s player=%d level=%d gold=%d"):format(name, player, character.level, character.gold))
end

agent.start(requests, log_request)
