-- Protocols, the raw forms, redirect, and messages that nobody expects.
local skynet = require "skynet"
local scenario = require "scenario"
local probe = require "probe"
local show = require "show"
local try = probe.try

local SHOUT, UNREGISTERED = 200, 201

local function registration(self)
	local constants = {}
	for name, id in pairs(skynet) do
		constants[name] = name:match("^PTYPE_") and id or nil
	end
	probe.values("constants", constants)
	local shout = { name = "shout", id = SHOUT, pack = string.upper, unpack = skynet.tostring }
	try("registering", skynet.register_protocol, shout)
	try("a name that is taken", skynet.register_protocol, { name = "lua", id = 100 })
	try("an id that is taken", skynet.register_protocol, { name = "other", id = skynet.PTYPE_LUA })
	try("an id above 255", skynet.register_protocol, { name = "other", id = 256 })
	try("no name", skynet.register_protocol, { id = 100 })
	try("a call with no handler", skynet.call, self, "shout", "hello")

	local function handler(_, _, text) skynet.ret(text .. "!") end
	try("the first handler replaces", skynet.dispatch, "shout", handler)
	probe.values("reading the handler", skynet.dispatch("shout") == handler, shout.dispatch == handler)
	probe.values("the second replaces the first", skynet.dispatch("shout", handler) == handler)
	try("the handler of an unknown protocol", skynet.dispatch, "unknown")
	try("setting it", skynet.dispatch, "unknown", handler)
	try("a call by name", skynet.call, self, "shout", "hello")
	try("a call by id", skynet.call, self, SHOUT, "hello")
	shout.pack = string.reverse
	try("a packer changed afterwards", skynet.call, self, "shout", "hello")
	try("a call in an unknown protocol", skynet.call, self, "unknown")
	try("a send in an unknown protocol", skynet.send, self, "unknown")
	try("a protocol that the callee lacks", skynet.call, skynet.newservice("puppet"), "shout", "hello")
end

local function raw_forms(self)
	local puppet = skynet.newservice("puppet")
	try("rawcall with a pointer", function()
		return skynet.unpack(skynet.rawcall(puppet, "lua", skynet.pack("echo", 1, "two")))
	end)
	try("rawcall with a string", function()
		return skynet.tostring(skynet.rawcall(puppet, "lua", skynet.packstring("echo", true)))
	end)
	try("rawcall that fails", skynet.rawcall, puppet, "lua", skynet.pack("raise"))
	try("rawcall to nobody", skynet.rawcall, 0xabcdef, "lua", "")

	skynet.dispatch("lua", function(session, source, ...)
		probe.event(show(session, source == self, ...))
		skynet.ignoreret()
	end)
	try("send", skynet.send, self, "lua", "sent")
	try("rawsend with a pointer", skynet.rawsend, self, "lua", skynet.pack("pointer"))
	try("rawsend with a string", skynet.rawsend, self, "lua", skynet.packstring("string"))
	try("rawsend with a table", skynet.rawsend, self, "lua", {})
	try("redirect", skynet.redirect, self, puppet, "lua", 77, skynet.pack("redirected"))
	try("redirect from 0", skynet.redirect, skynet.address(self), 0, "lua", 0, "")
	skynet.rawsend(self, "lua", "\7 cannot be unpacked")
	skynet.send(self, "lua", "after a corrupt message")
	probe.events("received", 6)

	skynet.dispatch("lua", function(session, source, ...)
		skynet.ignoreret()
		skynet.redirect(puppet, source, "lua", session, skynet.pack(...))
	end)
	try("a call passed on", skynet.call, self, "lua", "echo", "from the puppet")
end

local function addresses()
	try("a send to address 0", skynet.send, 0, "lua")
	try("a send to nil", skynet.send, nil, "lua")
	try("a send to a table", skynet.send, {}, "lua")
	try("a send to an unknown name", skynet.send, ".nobody", "lua")
	probe.error("a call to nobody", "call to invalid address :00abcdef", skynet.call, 0xabcdef, "lua")
	probe.error("a call to an unknown name", "call to invalid address .nobody", skynet.call, ".nobody", "lua")
	local puppet = skynet.newservice("puppet")
	try("an address as a float", skynet.call, puppet + 0.0, "lua", "echo", 1)
	try("an address in digits", skynet.call, tostring(puppet), "lua", "echo", 1)
	probe.values("skynet.address", skynet.address(255), skynet.address(".name"), skynet.address(nil))
	try("the harbor of a local address", skynet.harbor, puppet)
end

local function strays(self)
	local function witness(kind)
		return function(session, source, message, size, protocol)
			probe.event(show(kind, session, source == self, skynet.tostring(message, size), protocol))
		end
	end
	try("dispatch_unknown_request replaces", skynet.dispatch_unknown_request, witness "request")
	try("dispatch_unknown_response replaces", skynet.dispatch_unknown_response, witness "response")
	skynet.register_protocol { name = "unhandled", id = UNREGISTERED + 1 }
	require("skynet.core").send(self, UNREGISTERED, 0, "no protocol")
	skynet.rawsend(self, "unhandled", "no handler")
	skynet.redirect(self, self, "error", 123456, "")
	skynet.redirect(self, self, "response", 123456, "no session")
	probe.events("strays", 3)
end

scenario.run(function()
	scenario.need(skynet.ignoreret, "skynet.ignoreret")
	local self = skynet.self()
	registration(self)
	raw_forms(self)
	addresses()
	strays(self)
end)
