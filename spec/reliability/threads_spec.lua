local host = require "spec.embedding.host"

describe("a host with threads", function()
  it("uses many states at once, and moves states with work in flight from thread to thread", function()
    assert.equal("many states\nmoved states", host.run(host.build "spec/reliability/threads.c"))
  end)
end)
