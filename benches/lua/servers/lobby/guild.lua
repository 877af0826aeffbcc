-- One guild. Members earn honour by the gold that passes through their hands.
local service = require "servers.common.service"

local members = {}
local commands = {}

function commands.join(player)
	members[player] = { honour = 0 }
end

function commands.honour(player)
	return members[player].honour
end

function commands.contribute(player, gold)
	local member = members[player]
	member.honour = member.honour + gold
	return member.honour
end

service.start(commands)
