-- Loads one of the tree's modules by its short name. They moved under "skynet." in v1.1.
local prefix = package.searchpath("skynet.socket", package.path) and "skynet." or ""

return function(name)
	return require(prefix .. name)
end
