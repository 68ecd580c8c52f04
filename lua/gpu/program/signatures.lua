-- Reads what the vendor's compiler said of a program: see src/runtime/programs/signatures.h.

local find, gmatch, gsub, match = string.find, string.gmatch, string.gsub, string.match

--- Of a pointer, all but `space` describe what it points to.
---@class gpu.Parameter
---@field space "value"|"global"|"shared"|"unsupported"
---@field is_const boolean
---@field scalar gpu.Dtype|"u64"|"f16"|"bytes"
---@field lanes integer
---@field bytes integer 0 if unknown
---@field alignment integer
---@field name? string

---@class gpu.Signature
---@field name string with its namespaces
---@field symbol? string
---@field obstacle? string why it cannot be called
---@field entry? userdata once it has been called
---@field limits? gpu.EntryLimits
---@field [integer] gpu.Parameter

local signatures = {}

local C_NAMES = {
  i8 = "char", u8 = "uchar", i16 = "short", u16 = "ushort", i32 = "int", u32 = "uint", i64 = "long", u64 = "ulong",
  f16 = "half", f32 = "float", f64 = "double", bool = "bool",
}

---@param text string
---@return table<string, gpu.Signature> by name
function signatures.read(text)
  local kernels, current = {}, nil
  for word, rest in gmatch(text, "(%a+) ([^\n]*)\n") do
    if word == "parameter" then
      local space, is_const, scalar, lanes, bytes, alignment, name = match(rest, string.rep("(%S+) ", 6) .. "(.*)")
      current[#current + 1] = {
        space = space,
        is_const = is_const == "1",
        scalar = scalar == "boolean" and "bool" or scalar,
        lanes = tonumber(lanes),
        bytes = tonumber(bytes),
        alignment = math.max(tonumber(alignment) or 1, 1),
        name = name ~= "" and name or nil,
      }
    else
      local name, detail = match(rest, "(%S*) (.*)")
      current = { name = name, [word == "kernel" and "symbol" or "obstacle"] = detail }
      kernels[name] = word == "skipped" and kernels[name] or current
    end
  end
  return kernels
end

---@param parameter gpu.Parameter
---@return string # such as "const float4 *"
function signatures.type_text(parameter)
  if parameter.space == "unsupported" then
    return "an image, sampler or reference"
  end
  local name = C_NAMES[parameter.scalar] or parameter.bytes > 0 and parameter.bytes .. "-byte struct" or "void"
  name = name .. (parameter.lanes > 1 and parameter.lanes or "")
  if parameter.space == "value" then
    return name
  end
  return (parameter.space == "shared" and "local " or parameter.is_const and "const " or "") .. name .. " *"
end

local function without_comments(source)
  local pieces, from = {}, 1
  while true do
    local start, _, kind = find(source, "/([/*])", from)
    pieces[#pieces + 1] = string.sub(source, from, start and start - 1)
    local _, last = find(source, kind == "*" and "*/" or "\n", (start or #source) + 2, true)
    if not start or not last then
      return table.concat(pieces, " ")
    end
    from = last + 1
  end
end

--- CUDA's compiler does not tell the parameters' names, so for a message they are sought in the source.
---@param signature gpu.Signature
---@param source string
function signatures.guess_names(signature, source)
  local pattern = "%f[%w_]" .. gsub(match(signature.name, "[^:]*$"), "%p", "%%%0") .. "%s*(%b())%s*{"
  local list, names = match(without_comments(source), pattern), {}
  list = gsub(gsub(gsub(string.sub(list or "", 2, -2), "[%w_]*%b()", ""), "%b<>", ""), "%b[]", "")
  for declaration in gmatch(list, "[^,]+") do
    names[#names + 1] = match(gsub(declaration, "=.*", ""), "%S[%s*&]+([%a_][%w_]*)%s*$") or false
  end
  for i = 1, #names == #signature and #names or 0 do
    signature[i].name = signature[i].name or names[i] or nil
  end
end

return signatures
