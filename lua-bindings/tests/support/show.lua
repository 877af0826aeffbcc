-- Writes values as text that is the same on every run: keys are sorted and addresses left out.
local LONGEST_STRING = 80

local show

local function show_string(text)
	if #text > LONGEST_STRING then
		return #text .. " bytes"
	end
	return '"' .. text:gsub("[^ -~]", function(byte) return ("\\x%02x"):format(byte:byte()) end) .. '"'
end

local function show_table(value)
	local fields = {}
	for key, field in pairs(value) do
		fields[#fields + 1] = ("[%s] = %s"):format(show(key), show(field))
	end
	table.sort(fields)
	return "{" .. table.concat(fields, ", ") .. "}"
end

local BY_TYPE = { string = show_string, table = show_table, userdata = type, thread = type, ["function"] = type }

function show(...)
	local values = table.pack(...)
	for i = 1, values.n do
		values[i] = (BY_TYPE[type(values[i])] or tostring)(values[i])
	end
	return values.n == 0 and "nothing" or table.concat(values, ", ")
end

return show
