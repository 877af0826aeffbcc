-- The designers' tables, which every service reads from one sharetable. The numbers are invented. They
-- come from formulas so that the load generator can work out each reply: change both together.
local ITEMS, STAGES, WAVES, LEVELS, MAP_SIDE = 200, 50, 3, 100, 64

local config = {
	starting_gold = 1000000,
	starting_items = 8,
	power_per_level = 5,
	duel = { starting_rating = 1000, win = 12, loss = 1, gold = 40 },
	items = {},
	stages = {},
	-- The experience that ends each level but the last.
	levels = {},
	-- Whether each tile can be walked on, as map[x][y].
	map = {},
	directions = { { x = 1, y = 0 }, { x = 0, y = 1 }, { x = -1, y = 0 }, { x = 0, y = -1 } },
}

for id = 1, ITEMS do
	config.items[id] = { price = 10 + id * 7 % 90, power = 1 + id % 5 }
end

for id = 1, STAGES do
	local monsters = {}
	for wave = 1, WAVES do
		monsters[wave] = { health = 100 * wave + 10 * id, armour = wave }
	end
	config.stages[id] = { monsters = monsters, gold = 150 + 2 * id, experience = 20 + id }
end

for level = 1, LEVELS - 1 do
	config.levels[level] = 50 * level * level
end

for x = 1, MAP_SIDE do
	config.map[x] = {}
	for y = 1, MAP_SIDE do
		config.map[x][y] = (7 * x + 13 * y) % 11 ~= 0
	end
end

return config
