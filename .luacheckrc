-- Trees hold Lua 5.3, 5.4 or 5.5, so our Lua keeps to the oldest.
std = "lua53"
max_line_length = 120
