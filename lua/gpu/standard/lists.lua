-- What the device runs on the lists in an array's elements.
local lists = {}

function lists.copy_list(list, copy)
  for i = 1, #list do
    copy[i] = list[i]
  end
end

function lists.next_item(list, previous)
  for i = (previous or 0) + 1, #list do
    local item = list[i]
    if item ~= nil then
      return i, item
    end
  end
  return nil
end

return lists
