-- What the device runs on the lists in an array's elements.
local lists = {}

function lists.copy_list(list, copy)
  for i = 1, #list do
    copy[i] = list[i]
  end
end

--- Of a captured table, whose integer keys `next` gives first and in order.
function lists.require_sequence(t, length)
  local first, after = next(t), length > 0 and next(t, length)
  assert((type(first) ~= "number" or first == 1) and type(after) ~= "number",
    "a table whose keys are known only at run time can go in an array only if they are 1, 2, 3 ...")
end

--- `next` over a list, and then over the `fields` of the record that it is part of, if there is one.
function lists.next_item(list, fields, previous)
  if previous ~= nil and (math.type(previous) ~= "integer" or previous < 1) then
    return next(fields, previous)
  end
  for i = (previous or 0) + 1, #list do
    local item = list[i]
    if item ~= nil then
      return i, item
    end
  end
  if fields then
    return next(fields, nil)
  end
  return nil
end

return lists
