std = "lua54"
max_line_length = 120
include_files = { "**/*.lua", "**/*.rockspec", ".busted", ".luacheckrc" }
exclude_files = { "build*/" }
files["library/"] = { ignore = { "212", "241" } } -- declarations use neither their arguments nor their tables
files["spec/mpi/jobs.lua"] = { std = "+busted" }
