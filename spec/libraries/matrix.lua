-- Dense matrices, as sequences of rows.
local Matrix = {}
Matrix.__index = Matrix

function Matrix.new(rows, columns, element)
  local m = { rows = rows, columns = columns }
  for i = 1, rows do
    m[i] = {}
    for j = 1, columns do m[i][j] = element and element(i, j) or 0 end
  end
  return setmetatable(m, Matrix)
end

function Matrix.from(rows)
  return Matrix.new(#rows, #rows[1], function(i, j) return rows[i][j] end)
end

function Matrix.identity(size)
  local m = Matrix.new(size, size)
  for i = 1, size do m[i][i] = 1 end
  return m
end

function Matrix:transposed()
  return Matrix.new(self.columns, self.rows, function(i, j) return self[j][i] end)
end

function Matrix:trace()
  local sum = 0
  for i, row in ipairs(self) do sum = sum + row[i] end
  return sum
end

function Matrix.__add(a, b)
  assert(a.rows == b.rows and a.columns == b.columns, "the sizes differ")
  return Matrix.new(a.rows, a.columns, function(i, j) return a[i][j] + b[i][j] end)
end

function Matrix.__mul(a, b)
  if type(b) == "number" then return Matrix.new(a.rows, a.columns, function(i, j) return a[i][j] * b end) end
  assert(a.columns == b.rows, ("cannot multiply %dx%d by %dx%d"):format(a.rows, a.columns, b.rows, b.columns))
  local product = Matrix.new(a.rows, b.columns)
  for i = 1, a.rows do
    for j = 1, b.columns do
      for k = 1, a.columns do product[i][j] = product[i][j] + a[i][k] * b[k][j] end
    end
  end
  return product
end

function Matrix.__pow(m, exponent)
  local result = Matrix.identity(m.rows)
  while exponent > 0 do
    if exponent % 2 == 1 then result = result * m end
    m, exponent = m * m, exponent // 2
  end
  return result
end

-- The x for which self * x = b, and the determinant; nil if there is none.
function Matrix:solve(b)
  local size, determinant = self.rows, 1
  local m = Matrix.new(size, size + 1, function(i, j) return self[i][j] or b[i] end)
  for column = 1, size do
    local pivot = column
    for i = column + 1, size do
      if math.abs(m[i][column]) > math.abs(m[pivot][column]) then pivot = i end
    end
    if m[pivot][column] == 0 then return nil end
    if pivot ~= column then m[pivot], m[column], determinant = m[column], m[pivot], -determinant end
    determinant = determinant * m[column][column]
    for i = column + 1, size do
      local row, factor = m[i], m[i][column] / m[column][column]
      for j = column, size + 1 do row[j] = row[j] - factor * m[column][j] end
    end
  end
  local x = {}
  for i = size, 1, -1 do
    local rest = m[i][size + 1]
    for j = i + 1, size do rest = rest - m[i][j] * x[j] end
    x[i] = rest / m[i][i]
  end
  return x, determinant
end

return Matrix
