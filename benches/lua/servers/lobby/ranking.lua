-- The leaderboard, which hears from every agent. Scores only rise.
local service = require "servers.common.service"

-- A guess at what a game shows.
local PLACES = 100

local board, place_of, submitted = {}, {}, 0
local commands = {}

function commands.submit(player, score)
	submitted = submitted + 1
	local place = place_of[player]
	if not place then
		place = math.min(#board + 1, PLACES)
		local last = board[place]
		if last and last.score >= score then
			return
		elseif last then
			place_of[last.player] = nil
		end
	end
	while place > 1 and board[place - 1].score < score do
		board[place] = board[place - 1]
		place_of[board[place].player] = place
		place = place - 1
	end
	board[place], place_of[player] = { player = player, score = score }, place
end

function commands.summary()
	return submitted, board[1].score
end

service.start(commands)
