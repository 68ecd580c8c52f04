-- Device functions that combine neighbouring elements, shared by the schedules of a reduction.
-- The recursion is on constants, so it is unrolled when the kernel is compiled.
local tree = {}

local function of_lanes(source, combine, pack, first, count)
  if count == 1 then
    return source(pack, first)
  end
  local half = count // 2
  return combine(of_lanes(source, combine, pack, first, half), of_lanes(source, combine, pack, first + half, half))
end

--- `count` whole packs, a power of two, from pack `first`.
function tree.of_packs(source, combine, first, count)
  if count == 1 then
    return of_lanes(source, combine, first, 1, source.lanes)
  end
  local half = count // 2
  return combine(tree.of_packs(source, combine, first, half), tree.of_packs(source, combine, first + half, half))
end

--- A few elements, one after another.
function tree.of_tail(source, combine, first, last)
  local value = source(first)
  for i = first + 1, last do
    value = combine(value, source(i))
  end
  return value
end

--- The first `count` values in memory, pair by pair, in place.
function tree.of_memory(values, combine, count)
  local distance = 1
  while distance < count do
    local i = 1
    while i + distance <= count do
      values[i] = combine(values[i], values[i + distance])
      i = i + 2 * distance
    end
    distance = 2 * distance
  end
  return values[1]
end

return tree
