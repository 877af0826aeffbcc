-- Writes a script into the node's own folder, where both `luaservice` and `lua_path` find it.
return function(name, source)
	local file = assert(io.open(name .. ".lua", "w"))
	assert(file:write(source))
	file:close()
end
