-- Evaluates the config file named by the chunk's argument, and returns its settings as a table of
-- strings. Embedded in the launcher; runs on Lua 5.3, 5.4 and 5.5.

local BYTE_ORDER_MARK = "^\xEF\xBB\xBF"
-- A guess far above real nesting. A limit, not a set of open files, because one file has many
-- spellings and may include itself under a condition.
local MAX_INCLUDE_DEPTH = 40

local settings = {}
local assigned_at = {} -- key -> "file:line: "
local open_files = {} -- the chain of includes, outermost first

local function fail(...)
	error(table.concat({ ... }), 0)
end

-- "file:line: " of the config code that called our caller.
local function caller_position()
	local caller = debug.getinfo(3, "Sl")
	if caller and caller.source:sub(1, 1) == "@" then
		return caller.source:sub(2) .. ":" .. caller.currentline .. ": "
	end
	return open_files[#open_files].path .. ": " -- a tail call leaves no line
end

-- The last index of the long bracket that opens at `start`, or nil if none opens there.
local function long_bracket_end(text, start)
	local level = text:match("^%[(=*)%[", start)
	if level then
		local _, last = text:find("]" .. level .. "]", start, true)
		return last or #text
	end
end

local function quoted_string_end(text, start)
	local stops = "[\\" .. text:sub(start, start) .. "]"
	local at = text:find(stops, start + 1)
	while at and text:sub(at, at) == "\\" do
		at = text:find(stops, at + 2)
	end
	return at or #text
end

-- The bounds of the first comment at or after `start`, or nil.
local function find_comment(text, start)
	local at = text:find("[-[\"']", start)
	while at do
		if text:sub(at, at + 1) == "--" then
			return at, long_bracket_end(text, at + 2) or text:find("\n", at, true) or #text
		end
		local is_quote = text:find("^[\"']", at)
		local last = is_quote and quoted_string_end(text, at) or long_bracket_end(text, at) or at
		at = text:find("[-[\"']", last + 1)
	end
end

-- Replaces each $NAME outside comments with the text of that environment variable.
local function expand_variables(path, text)
	local pieces = {}
	local start = 1
	local function value_of(offset, name)
		local value = os.getenv(name)
		if not value then
			local _, newlines = text:sub(1, start + offset - 1):gsub("\n", "")
			fail(path, ":", newlines + 1, ": environment variable $", name, " is not set")
		end
		return value
	end
	while start <= #text do
		local first, last = find_comment(text, start)
		first, last = first or #text + 1, last or #text
		pieces[#pieces + 1] = text:sub(start, first - 1):gsub("()%$([%w_]+)", value_of)
		pieces[#pieces + 1] = text:sub(first, last)
		start = last + 1
	end
	return table.concat(pieces)
end

local function read_source(path, included_at)
	local file, open_error = io.open(path, "rb")
	if not file then
		fail(included_at, "cannot read config ", open_error)
	end
	local text, read_error = file:read("a")
	file:close()
	if not text then
		fail(included_at, "cannot read config ", path, ": ", read_error)
	end
	return (text:gsub(BYTE_ORDER_MARK, ""):gsub("\r\n?", "\n"))
end

-- Reports the chain of includes up to the first file that repeats.
local function fail_too_deep()
	local paths, seen = {}, {}
	for depth, file in ipairs(open_files) do
		paths[depth] = file.path
		if seen[file.source] then
			fail(file.included_at, "include cycle: ", table.concat(paths, " -> "))
		end
		seen[file.source] = true
	end
	fail(open_files[#open_files].included_at, "includes nest more than ", MAX_INCLUDE_DEPTH, " deep")
end

-- The globals of every config file: the settings so far, and `include`.
local globals = {}

local function evaluate(path, included_at)
	local source = read_source(path, included_at)
	table.insert(open_files, { path = path, source = source, included_at = included_at })
	if #open_files > MAX_INCLUDE_DEPTH then
		fail_too_deep()
	end
	local chunk, syntax_error = load(expand_variables(path, source), "@" .. path, "t", globals)
	if not chunk then
		-- Lua names no file when it takes the text for bytecode.
		fail(syntax_error:find(":%d+: ") and "" or path .. ": ", syntax_error)
	end
	chunk()
	table.remove(open_files)
end

-- A relative name starts from the folder of the including file.
local function include(name)
	local position = caller_position()
	if type(name) ~= "string" then
		fail(position, "include needs a file name, not a ", type(name), " value")
	end
	local folder = open_files[#open_files].path:match("^.*/") or ""
	evaluate(name:sub(1, 1) == "/" and name or folder .. name, position)
end

local function as_text(key, value)
	local position = assigned_at[key]
	if type(value) == "table" or type(value) == "function" then
		fail(position, key, " is a ", type(value), "; a setting is a string, a number or a boolean")
	end
	local text = tostring(value)
	if (key .. text):find("\0", 1, true) then
		fail(position, key, " holds a zero byte, which a setting cannot")
	end
	return text
end

setmetatable(globals, {
	__index = function(_, key)
		if settings[key] ~= nil then
			return settings[key]
		elseif key == "include" then
			return include
		end
		-- Only a warning: the C core starts with such a config.
		local word = tostring(key):lower()
		if word == "true" or word == "false" then
			io.stderr:write(caller_position(), "warning: ", key, " is nil in Lua; write ", word, "\n")
		end
	end,
	__newindex = function(_, key, value)
		local position = caller_position()
		if type(key) ~= "string" then
			fail(position, "a setting's name is a string, not a ", type(key))
		end
		settings[key], assigned_at[key] = value, position
	end,
})

evaluate(..., "")

local texts = {}
for key, value in pairs(settings) do
	texts[key] = as_text(key, value)
end
return texts
