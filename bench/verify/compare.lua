-- What the checks share.
local compare = {}

function compare.expect(what, want, got, tolerance)
  local is_close = got == want or tolerance and math.abs(got - want) <= tolerance
  if not is_close then error(("%s is %s, not %s"):format(what, got, want), 0) end
end

-- The first and the last of `count` indices, and some scattered between them.
function compare.samples(count, wanted)
  local indices = { 1, count }
  for k = 3, wanted do indices[k] = (k * 0x9E3779B97F4A7C15 >> 20) % count + 1 end
  return indices
end

-- The elements of an array of any shape, or of a table.
function compare.count(result)
  local count = 1
  for _, length in ipairs(result.shape or { #result }) do count = count * length end
  return count
end

-- Element i in storage order, read without the page around it.
function compare.element(result, i)
  if not result.shape then return result[i] end
  return result:reshape(compare.count(result)):slice(i, i)[1]
end

return compare
