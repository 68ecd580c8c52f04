local host = require "spec.embedding.host"

describe("a host", function()
  it("needs only luaL_requiref", function()
    local script = host.build("spec/embedding/script.c")
    assert.equal("3", host.run(script, { "_G string", "return #gpu.array { 1, 2, 3 }" }))
  end)
end)
