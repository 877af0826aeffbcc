-- A player in the lobby. The agent owns the bag and the level; gold and honour are other services'.
local skynet = require "skynet"
local cluster = require "skynet.cluster"
local agent = require "servers.common.agent"
local rules = require "servers.common.rules"
local service = require "servers.common.service"

local player, character, bank, battle, guild
local requests = {}

-- Ends a request that gains or spends gold. Returns the player's honour.
local function settle(event, gold)
	character.gold = skynet.call(bank, "lua", "transfer", player, gold)
	local honour = skynet.call(guild, "lua", "contribute", player, math.abs(gold))
	skynet.send(agent.services.ranking, "lua", "submit", player, honour)
	skynet.send(agent.services.analytics, "lua", "record", { event = event, level = character.level, gold = gold })
	return honour
end

function requests.login(arguments)
	player = arguments.player
	character = rules.new_character(agent.config, player)
	bank = service.shard(agent.services.banks, player)
	battle = service.shard(agent.services.battles, player)
	guild = service.shard(agent.services.guilds, player)
	skynet.call(bank, "lua", "open", player, character.gold)
	skynet.call(guild, "lua", "join", player)
	cluster.call("arena", "@arena", "enrol", player)
	return { character = character }
end

function requests.logout()
	character.gold = skynet.call(bank, "lua", "balance", player)
	return { character = character }
end

function requests.profile()
	character.gold = skynet.call(bank, "lua", "balance", player)
	return { character = character, honour = skynet.call(guild, "lua", "honour", player) }
end

function requests.buy(order)
	local price = skynet.call(agent.services.shop, "lua", "sell", order, character.level)
	local honour = settle("buy", -price)
	return { gold = character.gold, owned = rules.add_item(character, order.item, order.count), honour = honour }
end

function requests.battle(arguments)
	local report = skynet.call(battle, "lua", "fight", arguments.stage, rules.power(agent.config, character))
	rules.gain_experience(agent.config, character, report.experience)
	local honour = settle("battle", report.gold)
	return { gold = character.gold, level = character.level, rounds = report.rounds, honour = honour }
end

function requests.duel(arguments)
	local power = rules.power(agent.config, character)
	local report = cluster.call("arena", "@arena", "duel", player, power, arguments.challenge)
	local honour = settle("duel", report.gold)
	return { gold = character.gold, rating = report.rating, honour = honour }
end

function requests.standings()
	local scores, best = skynet.call(agent.services.ranking, "lua", "summary")
	return { events = skynet.call(agent.services.analytics, "lua", "count"), scores = scores, best = best }
end

agent.start(requests)
