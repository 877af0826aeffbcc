-- The game's rules. A character is a table in the shape of the protocol's Character.
local rules = {}

-- Returns how many of `item` the character now has.
function rules.add_item(character, item, count)
	for _, stack in ipairs(character.bag) do
		if stack.item == item then
			stack.count = stack.count + count
			return stack.count
		end
	end
	table.insert(character.bag, { item = item, count = count })
	return count
end

function rules.new_character(config, player)
	local character = { name = "player-" .. player, level = 1, experience = 0, gold = config.starting_gold, bag = {} }
	for offset = 1, config.starting_items do
		rules.add_item(character, (player + offset) % #config.items + 1, 1)
	end
	return character
end

function rules.power(config, character)
	local power = character.level * config.power_per_level
	for _, stack in ipairs(character.bag) do
		power = power + config.items[stack.item].power
	end
	return power
end

function rules.gain_experience(config, character, experience)
	character.experience = character.experience + experience
	while character.experience >= (config.levels[character.level] or math.huge) do
		character.level = character.level + 1
	end
end

-- Each level takes one per cent off, down to half.
function rules.price(config, item, count, level)
	return config.items[item].price * count * math.max(100 - level, 50) // 100
end

-- Returns the rounds that it takes to clear `stage`.
function rules.fight(config, stage, power)
	local rounds = 0
	for _, monster in ipairs(config.stages[stage].monsters) do
		local health = monster.health
		while health > 0 do
			health = health - math.max(power - monster.armour, 1)
			rounds = rounds + 1
		end
	end
	return rounds
end

return rules
