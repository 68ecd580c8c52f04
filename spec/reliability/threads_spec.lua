local host = require "spec.embedding.host"

describe("threads", function()
  it("use many states at once, and hand each other states with work in flight", function()
    assert.equal("many states\nmoved states", host.run(host.build "spec/reliability/threads.c"))
  end)

  it("get their relayed tasks done in order, with those that fail tried again", function()
    local sources = "-Isrc src/runtime/cuda/relay.c src/runtime/system.c"
    local output = host.run(host.build("spec/reliability/relay.c", sources))
    if output == "one processor" then return pending "there is no processor for a relay" end
    assert.equal("in order", output)
  end)
end)
