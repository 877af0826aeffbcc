-- Preloaded into every service. Lua's print writes each argument by itself, so lines from different
-- threads cut into each other. In the log they stay whole, in causal order, and name their service.
local core = require "skynet.core"

function _G.print(...)
	local fields = table.pack(...)
	for i = 1, fields.n do
		fields[i] = tostring(fields[i])
	end
	core.error(table.concat(fields, "\t"))
end
