-- with(options, own) adds a row's options, if it has any, to those that a workload always passes.
return function(options, own)
  for name, value in pairs(options or {}) do own[name] = value end
  return own
end
