-- Holds the gold of a share of the players.
local service = require "servers.common.service"

local balances = {}
local commands = {}

function commands.open(player, gold)
	balances[player] = gold
end

function commands.balance(player)
	return balances[player]
end

function commands.transfer(player, gold)
	balances[player] = balances[player] + gold
	return balances[player]
end

service.start(commands)
