---@meta gpu.mpi.binding
-- The C functions that the files in lua/gpu/mpi/ are written on, for editors. This file is not embedded.

--- Every rank calls `agree`, `gather` or `exchange` together. Each gives nothing unless all have one topic.
---@class gpu.mpi.binding
---@field rank integer
---@field size integer
---@field local_rank integer among the ranks of this machine
---@field local_size integer
---@field named_device? string the value of LUAGPU_DEVICE
---@field gather_room integer the longest text that `gather` takes
---@field agree fun(topic: string, number: integer, has_failed?: boolean): integer? the greatest, if none has failed
---@field gather fun(topic: string, text: string): string|false|nil, integer all texts, each padded to that length
---@field exchange fun(topic: string, messages: table, received: table, chunk?: integer): true? strings, by rank
---@field call_alone fun(f: function, ...: any): boolean?, ... as pcall; nothing inside another such call
---@field box fun(state: gpu.mpi.State, metatable: table): gpu.mpi.Array
---@field unbox fun(value: any): gpu.mpi.State nil if it is no box
local binding = {}

return binding
