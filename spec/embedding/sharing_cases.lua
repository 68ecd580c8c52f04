-- What sharing.c runs, each case in a new state. Once that has closed, it checks that every wrapping has been released
-- exactly once.
for _, part in ipairs { "memory", "wrapping", "lending", "dlpack" } do require("spec.embedding.cases." .. part) end

return require("spec.embedding.cases.kit").cases
