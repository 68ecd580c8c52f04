-- The update rule of particles.c, for one particle. Edit this file while the simulation runs.
local GRAVITY, BOUNCE = -1.5, 0.9

-- The box is from 0 to 1.
local function move(position, velocity, dt)
  position = position + velocity * dt
  if position < 0 then
    return -position, -velocity * BOUNCE
  elseif position > 1 then
    return 2 - position, -velocity * BOUNCE
  end
  return position, velocity
end

return function(x, y, vx, vy, dt)
  x, vx = move(x, vx, dt)
  y, vy = move(y, vy + GRAVITY * dt, dt)
  return x, y, vx, vy
end
