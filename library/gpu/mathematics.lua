---@meta _
-- Conversions, mathematics, vectors and colours. Each works in device functions and in plain Lua.

---@class gpu
local gpu = {}

--- Rounds to single precision.
---@param x number
---@return number
function gpu.f32(x) end

--- Converts to double precision.
---@param x number
---@return number
function gpu.f64(x) end

--- Truncates, and wraps to 64 bits with a sign.
---@param x number
---@return integer
function gpu.i64(x) end

--- Truncates, and wraps to 32 bits with a sign.
---@param x number
---@return integer
function gpu.i32(x) end

--- Truncates, and wraps to 16 bits with a sign.
---@param x number
---@return integer
function gpu.i16(x) end

--- Truncates, and wraps to 8 bits with a sign.
---@param x number
---@return integer
function gpu.i8(x) end

--- Truncates, and wraps to 32 bits without a sign.
---@param x number
---@return integer
function gpu.u32(x) end

--- Truncates, and wraps to 16 bits without a sign.
---@param x number
---@return integer
function gpu.u16(x) end

--- Truncates, and wraps to 8 bits without a sign.
---@param x number
---@return integer
function gpu.u8(x) end

--- `a * b + c`, rounded once.
---@param a number
---@param b number
---@param c number
---@return number
function gpu.fma(a, b, c) end

--- `sqrt(x^2 + y^2)`, without overflow.
---@param x number
---@param y number
---@return number
function gpu.hypot(x, y) end

--- `1 / sqrt(x)`.
---@param x number
---@return number
function gpu.rsqrt(x) end

--- The cube root.
---@param x number
---@return number
function gpu.cbrt(x) end

--- The error function.
---@param x number
---@return number
function gpu.erf(x) end

--- `1 - erf(x)`, accurate for large `x`.
---@param x number
---@return number
function gpu.erfc(x) end

--- The logarithm of the gamma function's magnitude.
---@param x number
---@return number
function gpu.lgamma(x) end

--- `exp(x) - 1`, accurate near 0.
---@param x number
---@return number
function gpu.expm1(x) end

--- `log(1 + x)`, accurate near 0.
---@param x number
---@return number
function gpu.log1p(x) end

--- The hyperbolic sine.
---@param x number
---@return number
function gpu.sinh(x) end

--- The hyperbolic cosine.
---@param x number
---@return number
function gpu.cosh(x) end

--- The hyperbolic tangent.
---@param x number
---@return number
function gpu.tanh(x) end

--- The nearest value from `low` to `high`, of a number or of each component of a vector.
---@generic T
---@param x T
---@param low number|gpu.Vector
---@param high number|gpu.Vector
---@return T
function gpu.clamp(x, low, high) end

--- `a + (b - a) * t`, of anything that has those operators.
---@generic T
---@param a T
---@param b any
---@param t any
---@return T
function gpu.mix(a, b, t) end

--- How many of the 64 bits are ones.
---@param n integer
---@return integer
function gpu.popcount(n) end

--- How many of the 64 bits are leading zeros.
---@param n integer
---@return integer
function gpu.clz(n) end

--- How many of the 64 bits are trailing zeros.
---@param n integer
---@return integer
function gpu.ctz(n) end

--- The high 64 bits of the signed product.
---@param a integer
---@param b integer
---@return integer
function gpu.mulhi(a, b) end

--- A float's bits, as an integer.
---@param x number
---@param layout? gpu.Float `"f64"` by default
---@return integer
function gpu.float_bits(x, layout) end

--- The float that has these bits.
---@param n integer
---@param layout? gpu.Float `"f64"` by default
---@return number
function gpu.bits_float(n, layout) end

--- Two to four numbers. Its operators work component by component, with a vector of its size or a number.
---@class gpu.Vector
---@field x number The first component.
---@field y number The second.
---@field z number The third, or nil.
---@field w number The fourth, or nil.
---@operator add(gpu.Vector|number): gpu.Vector
---@operator sub(gpu.Vector|number): gpu.Vector
---@operator mul(gpu.Vector|number): gpu.Vector
---@operator div(gpu.Vector|number): gpu.Vector
---@operator idiv(gpu.Vector|number): gpu.Vector
---@operator mod(gpu.Vector|number): gpu.Vector
---@operator pow(gpu.Vector|number): gpu.Vector
---@operator unm: gpu.Vector
local Vector = {}

--- A vector, or any record with `x` and `y`.
---@alias gpu.Point gpu.Vector|{ x: number, y: number }|table

--- A vector of two to four numbers. On a device it takes no memory.
---@param x number
---@param y number
---@param z? number
---@param w? number
---@return gpu.Vector
function gpu.vec(x, y, z, w) end

--- The cross product of two vectors of three components.
---@param a gpu.Point
---@param b gpu.Point
---@return gpu.Vector
function gpu.cross(a, b) end

--- A vector's Euclidean length.
---@param v gpu.Point
---@return number
function gpu.length(v) end

--- The vector of length 1 in that direction. A zero vector stays zero.
---@param v gpu.Point
---@return gpu.Vector
function gpu.normalize(v) end

Vector.cross = gpu.cross
Vector.length = gpu.length
Vector.normalize = gpu.normalize

--- The sum of the products of the components.
---@param other gpu.Point
---@return number
function Vector:dot(other) end

--- The components.
---@return number x
---@return number y
---@return number z
---@return number w
function Vector:unpack() end

--- Interpolates linearly in an array: takes a position for each axis, in the units of indices, and perhaps an edge.
---@param a gpu.Data
---@param position number
---@param ... gpu.Edge
---@return any # a number or a vector
function gpu.sample(a, position, ...) end

--- 32 bits with red in the lowest byte, from channels between 0 and 1.
---@param r number
---@param g number
---@param b number
---@param a? number 1 by default
---@return integer
---@overload fun(colour: gpu.Point, a?: number): integer
function gpu.pack_rgba(r, g, b, a) end

--- The channels of a packed colour, from 0 to 1.
---@param n integer
---@return number r
---@return number g
---@return number b
---@return number a
function gpu.unpack_rgba(n) end
