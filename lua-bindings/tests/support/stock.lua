-- Loads one of skynet's modules by its short name. They moved under "skynet." in v1.1.
local prefix = package.searchpath("socket", package.path) and "" or "skynet."

return function(name)
	return require(prefix .. name)
end
